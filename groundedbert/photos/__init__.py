"""From a photo's file to its pixels."""
