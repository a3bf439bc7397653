"""Check each sentence that a chat model writes against the sources that it cites. No model takes part.

    checker      runs the checks on a sentence, mends its markers, and finds the quotes that back it
    figures      whether each figure is in the sources, and is given there for the same thing
    arithmetic   the figures that follow from others
    units        whether a figure keeps its currency, its unit, and its "at least" or "at most"
    wording      whether a name is new, a "not" is added or dropped, or two parties are swapped

The thresholds in this package were chosen by judgement.
"""
