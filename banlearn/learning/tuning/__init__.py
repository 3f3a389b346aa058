"""Tune one BAN for P(class | attributes). docs/tuning.md describes the method."""
