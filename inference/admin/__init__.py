"""The admin's pages. They change nothing themselves: `registry` and `jobs` do."""

from django.contrib import admin

from inference.admin import checkpoints, evaluation_sets, records

__all__ = ["checkpoints", "evaluation_sets", "records"]

admin.site.site_header = admin.site.site_title = "GroundedBERT admin"
