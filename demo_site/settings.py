"""Django's settings. The defaults are safe, and docs/deployment.md lists the environment variables that change them."""

from datetime import timedelta
from ipaddress import ip_network

import limits

from demo_site.environment import SettingError, database, env, names, parsed, storage_backend, storage_folder
from demo_site.folders import generated, writing_in
from groundedbert.paths import ROOT, home
from groundedbert.text.lists import split_commas
from inference.logs import has_traceback

HOME = home()
SCRATCH_DIR = HOME / "scratch"
with writing_in(HOME, "HOME"):
    REPLICA = generated(HOME / "replica")
    SCRATCH_DIR.mkdir(exist_ok=True)

DATABASES = {"default": database(HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGE = parsed("STORAGE", str, "")
_folder = storage_folder(STORAGE, HOME)
STORAGES = {
    "default": storage_backend(STORAGE, _folder),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
COPIES_DIR = HOME / "copies"
CHECKPOINTS_DIR = _folder / "checkpoints" if _folder else COPIES_DIR

DEBUG = env.bool("DEBUG", default=False)
SECRET_KEY = env.str("SECRET_KEY", default="")
if _folder and not (SECRET_KEY and _folder.is_dir()):
    with writing_in(_folder, "STORAGE" if STORAGE else "HOME"):
        SECRET_KEY = SECRET_KEY or generated(_folder / "secret_key")
if not SECRET_KEY:
    raise SettingError("With a bucket as storage, set GROUNDEDBERT_SECRET_KEY, the same for every replica.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *names("ALLOWED_HOSTS")]

HTTPS = env.bool("HTTPS", default=False)
LOOPBACK = [ip_network("127.0.0.1"), ip_network("::1")]
TRUSTED_PROXIES = parsed("TRUSTED_PROXIES", lambda text: list(map(ip_network, split_commas(text))), LOOPBACK * HTTPS)
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = parsed("HSTS_SECONDS", int, 30 * 24 * 3600) * HTTPS
SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)/?$"]  # A load balancer asks each replica over plain HTTP.
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

QUEUE_TOKENS = parsed("QUEUE_TOKENS", int, 65_536)
WORKER_TIMEOUT = parsed("WORKER_TIMEOUT", int, 30)
RATE_LIMIT = parsed("RATE_LIMIT", limits.parse, None)

INSTALLED_APPS = [
    "inference",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "rest_framework.authtoken",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "corsheaders",
    "axes",
    "django_tasks",
    "django_tasks_db",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "inference.web.middleware.answer_directly",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "inference.web.middleware.limit_body",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

CSRF_FAILURE_VIEW = "inference.web.error_views.csrf_failure"

ROOT_URLCONF = "demo_site.urls"
WSGI_APPLICATION = "demo_site.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = ["ip_address"]
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_CALLABLE = "inference.web.error_views.locked_out"

TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": ["checks", "switches", "files"]}}

USE_I18N = False
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ROOT / "static"]
WHITENOISE_USE_FINDERS = True  # Static files are served from where they lie, with no collectstatic step.

DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = MAX_PHOTOS = 12
MAX_PHOTO_BYTES = 100 * 2**20
FILE_UPLOAD_TEMP_DIR = SCRATCH_DIR
FILE_UPLOAD_HANDLERS = ["inference.web.upload_handler.OneFileOnDisk"]
MAX_UPLOAD_BYTES = int(parsed("MAX_UPLOAD_GB", float, 8.0) * 2**30)
MAX_UNPACKED_BYTES = 2 * MAX_UPLOAD_BYTES
MAX_FILE_BYTES = 100 * 2**20
MAX_FILE_ROWS = 1_000_000
FILE_LIFETIME = timedelta(hours=2)

LONGEST_LINK = 8000  # gunicorn and nginx refuse a request line past 8 KB.
API_PREFIXES = ("/api/", "/hf/", "/tei/")  # Under these, errors are JSON, also for an address that does not exist.
API_KEYS = names("API_KEYS")
CORS_ALLOW_ALL_ORIGINS = "*" in names("CORS_ORIGINS")
CORS_ALLOWED_ORIGINS = [origin.rstrip("/") for origin in names("CORS_ORIGINS") if origin != "*"]
CORS_URLS_REGEX = "|".join(API_PREFIXES)
CORS_ALLOW_HEADERS = ["authorization", "content-type", "x-api-key", "x-request-id"]
CORS_EXPOSE_HEADERS = ["retry-after", "x-request-id", "x-truncated"]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.MultiPartParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "inference.web.api.views.handle_exception",
    "UNAUTHENTICATED_USER": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "GroundedBERT",
    "DESCRIPTION": "Is this sentence acceptable English? Does this premise entail that hypothesis?",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SORT_OPERATIONS": False,
    "DISABLE_DOCSTRING_DESCRIPTIONS": True,  # The views' docstrings are written for developers.
    "PREPROCESSING_HOOKS": ["inference.verdicts.api.base.list_each_task"],
    "POSTPROCESSING_HOOKS": [],  # The default one would move each task's labels out of its answer, under a made name.
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": f"{STATIC_URL}logo.svg",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None, "tryItOutEnabled": True},
    "APPEND_COMPONENTS": {
        "securitySchemes": {name: {"type": "http", "scheme": "bearer"} for name in ("apiKey", "staffToken")}
    },
}

LOGGING_CONFIG = "inference.logs.configure"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "[{asctime}] [{process}] [{levelname}] [{request_id}] {message}", "style": "{"}},
    "handlers": {
        name: {"class": "logging.StreamHandler", "formatter": "plain", "stream": stream}
        for name, stream in {"console": "ext://sys.stderr", "access": "ext://sys.stdout"}.items()
    },
    "loggers": {
        "django": {"handlers": ["console"], "level": "ERROR"},
        "django.request": {"filters": [has_traceback]},  # The access log already has each answer's status.
        "py.warnings": {"handlers": ["console"]},
        "groundedbert": {"handlers": ["console"], "level": "INFO"},
        "inference": {"handlers": ["console"], "level": "INFO"},
        "inference.access_log": {"handlers": ["access"], "propagate": False},
    },
}
