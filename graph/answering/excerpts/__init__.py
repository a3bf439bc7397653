"""Choose the excerpts that an answer quotes when there is no chat model.

    wanted          what sort of answer the question asks for: a figure, a list, an explanation
    candidates      cuts the passages into excerpts, and scores them
    particulars     keeps one party's address, tax number or the like apart from the other's
    answerability   estimates the odds that an excerpt answers the question
    widening        adds what an excerpt needs to make sense: its lead-in, its list, its exception
    choosing        picks the few that are quoted

The weights in `answerability` are fitted. The other numbers in this package were chosen by judgement. The
fit depends on them and on the rules around them, so score the public sets again after changing either.
"""
