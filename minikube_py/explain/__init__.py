"""Explains a cluster to people, through a `Client`: descriptions, diffs, history, traces, trees and `why`."""
