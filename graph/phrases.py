"""What Lastro says in its own words, in the question's language."""

from .state import State

_PHRASES = {
    "no_evidence": {
        "en": "I found nothing in the documents that answers this.",
        "pt": "Não encontrei nada nos documentos que responda a isso.",
    },
    "no_match": {
        "en": "No document matches the filter {filter}.",
        "pt": "Nenhum documento corresponde ao filtro {filter}.",
    },
    "nothing_under": {
        "en": "I found nothing that answers this in the documents with {filter}.",
        "pt": "Não encontrei nada que responda a isso nos documentos com {filter}.",
    },
    "nothing_in": {
        "en": "I found nothing that answers this in {documents}.",
        "pt": "Não encontrei nada que responda a isso em {documents}.",
    },
    "no_such_document": {
        "en": 'No document goes by the name "{name}".',
        "pt": 'Nenhum documento tem o nome "{name}".',
    },
    "nearest": {"en": "The nearest are:", "pt": "Os mais próximos são:"},
    "not_among_filtered": {
        "en": '"{name}" is not among the documents that pass the filter {filter}.',
        "pt": '"{name}" não está entre os documentos que passam pelo filtro {filter}.',
    },
    "which_document": {
        "en": "Several documents fit. Which one do you mean?",
        "pt": "Há mais de um documento possível. A qual você se refere?",
    },
    "others_too": {
        "en": "Other documents speak of this too. Name one to ask it.",
        "pt": "Outros documentos também tratam disso. Diga o nome de um para consultá-lo.",
    },
    "no_such_part": {
        "en": "I found no {part} in {documents}.",
        "pt": "Não encontrei {part} em {documents}.",
    },
    "one_version": {
        "en": "{document} has only one version, so there is nothing to compare it with.",
        "pt": "{document} tem só uma versão; não há com o que comparar.",
    },
    "lacks_words": {
        "en": "The closest passages do not speak of: {words}.",
        "pt": "Os trechos mais próximos não falam de: {words}.",
    },
    "lacks_figure": {
        "en": "The closest passages do not give the figure or date asked for.",
        "pt": "Os trechos mais próximos não trazem o valor ou a data pedidos.",
    },
    "needs_adding": {
        "en": "It would take adding up or comparing a table's rows, which needs a chat model.",
        "pt": "Seria preciso somar ou comparar as linhas de uma tabela, o que exige um modelo de chat.",
    },
    "only_on_subject": {
        "en": "The closest passages are on the subject, but do not seem to answer.",
        "pt": "Os trechos mais próximos tratam do assunto, mas não parecem responder.",
    },
    "general_rule": {
        "en": "No document mentions {name}, so this is the general rule.",
        "pt": "Nenhum documento menciona {name}; esta é a regra geral.",
    },
    "beyond_filter": {
        "en": "This also draws on general documents, since those with {filter} said too little.",
        "pt": "Isto recorre a documentos gerais, pois os que têm {filter} diziam pouco.",
    },
    "listed": {"en": "Found {total}, with {filter}:", "pt": "Encontrei {total}, com {filter}:"},
    "listed_all": {"en": "Found {total}:", "pt": "Encontrei {total}:"},
    "listed_in_part": {"en": "These are the first {shown}.", "pt": "Estes são os {shown} primeiros."},
    "read_in_part": {
        "en": "This covers only part of the text: {read} of {total} passages.",
        "pt": "Isto cobre só parte do texto: {read} de {total} trechos.",
    },
    "searched_in_part": {
        "en": "This comes from the best {read} passages, so other documents may also qualify.",
        "pt": "Isto vem dos {read} melhores trechos; outros documentos também podem se aplicar.",
    },
    "outline": {
        "en": "These are excerpts; sections quoted: {read} of {total}. A summary needs a chat model.",
        "pt": "São trechos; seções citadas: {read} de {total}. Um resumo exige um modelo de chat.",
    },
    "no_rows": {"en": "Nothing was found by: {query}", "pt": "Nada foi encontrado por: {query}"},
    "rows_do_not_answer": {
        "en": "The rows that this query found do not answer the question: {query}",
        "pt": "As linhas que esta consulta encontrou não respondem à pergunta: {query}",
    },
    "rows_in_part": {
        "en": "This covers the first {used} of {total} rows. The citation holds them all.",
        "pt": "Isto cobre as {used} primeiras de {total} linhas. A citação traz todas.",
    },
    "rows_cut": {
        "en": "This covers the first {used} rows. The result was cut at {total}, and there are more.",
        "pt": "Isto cobre as {used} primeiras linhas. O resultado foi cortado em {total}, e há mais.",
    },
    "part_no_evidence": {
        "en": "I found nothing on: {question}",
        "pt": "Não encontrei nada sobre: {question}",
    },
    "part_failed": {
        "en": "The database could not answer: {question}",
        "pt": "O banco de dados não pôde responder a: {question}",
    },
    "part_needs_model": {
        "en": "A chat model is needed to write the query for: {question}\n"
        "Set or check LASTRO_LLM, or save a query in lastro.toml.",
        "pt": "É preciso um modelo de chat para escrever a consulta de: {question}\n"
        "Defina ou confira LASTRO_LLM, ou salve uma consulta em lastro.toml.",
    },
    "only_in": {"en": "Only in {name}:", "pt": "Só em {name}:"},
    "nothing_only_in": {"en": "Nothing is only in {name}.", "pt": "Nada consta só em {name}."},
    "unchanged": {"en": "Nothing changed there in {name}.", "pt": "Nada mudou nisso em {name}."},
    "not_then": {"en": "not in force on the date asked about", "pt": "sem vigência na data da pergunta"},
    "only_as_of": {
        "en": "Only what was in force on {day} was read.",
        "pt": "Só foi lido o que vigorava em {day}.",
    },
    "undated_as_of": {
        "en": "{document} has no dates of validity, so this may not be what held on {time}.",
        "pt": "{document} não tem datas de vigência; isto pode não ser o que valia em {time}.",
    },
    "undated_then": {
        "en": "{document} has no dates of validity, so this may not be what held {time}.",
        "pt": "{document} não tem datas de vigência; isto pode não ser o que valia {time}.",
    },
    "rows_of_today": {
        "en": "The database answers as it is now, not as it was on {time}.",
        "pt": "O banco de dados responde com os dados de hoje, não com os de {time}.",
    },
    "unread": {
        "en": 'I could not apply "{words}" to the documents, and an answer without it might be wrong.',
        "pt": 'Não consegui aplicar "{words}" aos documentos, e uma resposta sem isso poderia estar errada.',
    },
    "how_to_limit": {
        "en": 'Name a field and give a plain value, as in "value above 1,000" or "before 2020". '
        "The fields are: {fields}.",
        "pt": 'Diga o campo e um valor simples, como em "valor acima de 1.000" ou "antes de 2020". '
        "Os campos são: {fields}.",
    },
    "compared_in_text": {
        "en": "No field holds it, and comparing what the texts say needs a chat model.",
        "pt": "Nenhum campo traz isso, e comparar o que os textos dizem exige um modelo de chat.",
    },
    "no_field": {
        "en": "They have no field with a number or a date. Name the document, or give them such a field.",
        "pt": "Eles não têm campo com número ou data. Diga o nome do documento, ou dê a eles um campo assim.",
    },
    "and_more": {"en": "And {count} more.", "pt": "E mais {count}."},
    "version": {"en": "version {value}", "pt": "versão {value}"},
    "valid_from": {"en": "valid from {value}", "pt": "vigência desde {value}"},
    "valid_to": {"en": "until {value}", "pt": "até {value}"},
    "expired": {"en": "expired", "pt": "vigência encerrada"},
    "superseded": {"en": "superseded", "pt": "versão substituída"},
    "not_yet_valid": {"en": "not yet valid", "pt": "ainda sem vigência"},
    "inactive": {"en": "inactive", "pt": "documento inativo"},
    "withheld": {
        "en": "This answer drew on a source that has since changed, or that you may not see. Ask again.",
        "pt": "Esta resposta usou uma fonte que mudou ou que você não pode ver. Pergunte de novo.",
    },
    "sources": {"en": "Sources:", "pt": "Fontes:"},
    "closest": {
        "en": "Closest passages (not an answer):",
        "pt": "Trechos mais próximos (não são uma resposta):",
    },
    "unbacked": {"en": "Not backed by the sources:", "pt": "Sem lastro nas fontes:"},
    "warnings": {"en": "Warnings:", "pt": "Avisos:"},
    "greeting": {
        "en": "Hello! Ask me about your documents, and I will answer with the passages that back it.",
        "pt": "Olá! Pergunte sobre os seus documentos, e eu mostro os trechos que dão lastro à resposta.",
    },
    "thanks": {"en": "You are welcome.", "pt": "De nada."},
    "farewell": {"en": "Goodbye.", "pt": "Até logo."},
    "needs_model": {
        "en": "Answering without documents needs a chat model. Set or check LASTRO_LLM.",
        "pt": "Responder sem documentos exige um modelo de chat. Defina ou confira LASTRO_LLM.",
    },
}


def phrase(name: str, language: str, /, **values: object) -> str:
    return _PHRASES[name].get(language, _PHRASES[name]["en"]).format(**values)


def language_of(state: State) -> str:
    analysis = state["execution"]["analysis"]
    return analysis["language"] if analysis else "en"
