"""Put every request under the filter that the question states; or decline, if that cannot be done."""

from ...core.language import message
from ...index.view import View
from ...retrievers.question.constraints import Unread, schema_of
from ...retrievers.techniques.self_query import self_query as with_filter
from ..answering.draft import Draft
from ..answering.markers import disarmed
from ..resources import Parts
from ..state import State, Update, language_of

MOST_FIELDS = 12


def self_query(state: State, parts: Parts) -> Update:
    view, analysis = parts.view(state["turn"]), state["execution"]["analysis"]
    requests, found = with_filter(state["requests"], view, parts.assistant)
    # Where a database comes first, the limit is its query's to apply.
    is_for_database = "plan" in state["chosen"] and analysis and analysis["sources"][:1] != ["docs"]
    if found.unread and not is_for_database:
        return _decline(state, found.unread[0], view)
    answers_alone = not state["turn"]["search_only"] and "plan" not in state["chosen"]
    lists = not found.text and answers_alone and state["reading"]["task"] == "list"
    return {"requests": requests, "chosen": ["list_documents"] if lists else state["chosen"]}


def _decline(state: State, unread: Unread, view: View) -> Update:
    draft, language, schema = Draft(), language_of(state), schema_of(view)
    draft.say(message("unread", language, words=disarmed(unread.words)))
    ordered = [field.name for field in schema.of_kind("number", "year", "date")]
    if unread.is_in_text:
        draft.say(message("compared_in_text", language), " ")
    elif ordered:
        fields = ", ".join(list(dict.fromkeys([*ordered, *schema.fields]))[:MOST_FIELDS])
        draft.say(message("how_to_limit", language, fields=disarmed(fields)), " ")
    else:
        draft.say(message("no_field", language), " ")
    return draft.finish(state, "no_evidence") | {"ending": "no_evidence"}
