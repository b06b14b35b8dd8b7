"""Answers for people, over a `Client`. Objects are plain JSON here, so that every kind is treated alike."""
