"""Metrics of stored predictions. Rows lie along the last axis, so one call scores every condition."""
