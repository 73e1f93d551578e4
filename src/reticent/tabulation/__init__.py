"""Tables of counts and sums with their subtotals, protected by suppression, rounding or noise.

``io`` turns rows into records, and tables into files and back. ``methods`` protect. ``checks``
verify and attack what was written, and import no method. ``protect`` and ``audit`` run both sides.
"""
