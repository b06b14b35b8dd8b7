"""`mkp dashboard`: a page in `static/`, and the small server that stands between it and a `Client`."""
