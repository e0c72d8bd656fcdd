"""Judgement: pure functions of what was read and a clock."""
