"""Webhooks, MQTT and a Redis stream, each fed in order from the store's event log."""
