"""What grounding has changed in a checkpoint's representations, against its plain encoder's."""
