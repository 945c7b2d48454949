"""What gunicorn serves."""

from django.utils.module_loading import import_string

from demo_site import wsgi

# By name, because it can be imported only once Django is set up.
application = import_string("inference.front.app.Front")(wsgi.application)
