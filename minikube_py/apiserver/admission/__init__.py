"""Admission plugins, which change or refuse a write after it is authorized and before it is stored.

`builtin.py` lists them in order. Unlike a kind's own validation, a plugin may read other objects.
"""
