"""The web server that stands before Django.

`app.Front` is the place to start reading. It reads each request on an event loop, so that a slow client holds no
thread. It then either refuses the request, or puts it in a queue from which a thread takes it through Django.
"""
