"""Pod Security admission: a namespace's labels name the standard that its pods must meet."""
