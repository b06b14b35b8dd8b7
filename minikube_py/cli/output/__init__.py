"""What the commands print: tables, progress and errors."""
