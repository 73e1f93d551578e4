"""Tables of counts and sums with all their margins, protected by suppression or rounding.

``records`` and ``rules`` say what is asked. ``problem``, ``boxes``, ``moves``, ``suppression``,
``exact`` and ``rounding`` protect. ``published``, ``attacker``, ``truth`` and ``verify`` check, and
import none of those. ``protect`` and ``audit`` run both sides.
"""
