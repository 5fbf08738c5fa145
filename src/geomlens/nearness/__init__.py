"""Metric nearness: the metric closest to given distances."""
