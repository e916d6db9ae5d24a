"""Adapters to the system under test."""
