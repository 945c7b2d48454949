"""Running a network: on OpenVINO or torch, in batches, for many callers at once.

Importing this package loads neither torch nor OpenVINO.
"""
