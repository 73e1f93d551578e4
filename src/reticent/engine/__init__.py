"""Engines that group, apply and write what does not fit in memory."""
