"""Tell by its name whether a column, table, property or label holds secrets. In doubt, it does."""

import re
from functools import lru_cache

from ..core.text.folding import fold


def _any_of(words: str) -> str:
    """`_` stands for a space that a glued name leaves out."""
    return "(?:" + "|".join(words.split()).replace("_", r"\s?") + ")"


# These mean a secret wherever they stand, even inside a word, as in DSSENHA.
_KEYS = _any_of(
    """api app access auth crypto deploy encryption hmac integration licen[cs]e master mfa priv private
    session signing ssh webhook anthropic aws azure gcp google mailgun openai sendgrid stripe twilio"""
)
_CODES = _any_of("access auth authori[sz]ation backup mfa recovery reset security verification")
_SECRET = re.compile(
    _any_of(
        rf"""pass_(?:word|phrase|code|key)s? pass?wo?r?d ps?swd pwd senhas? contrasena palavras?_passe
        secret(?:[ao]?s?\b)? segredos? credentials? credencia(?:l|is)\b tokens? jwt totp cvv cvc
        {_KEYS}_keys? chaves?_(?:d[aeo]_)?(?:acesso|api|cripto\w*|integracao|privada|ssh)
        {_CODES}_codes? cod(?:igos?)?_(?:de_)?(?:acesso|recuperacao|seguranca|verificacao)
        security_answers? resposta_(?:de_)?seguranca (?:recovery|seed)_phrase session_cookie
        (?:otp|mfa|fa)_seed connection_string (?:database|db)_ur[il] \bdsn\b \bpin_(?:d[aeo]_)?(?:atm|cartao)
        \b(?:credit_)?(?:card|cc)_num(?:ber)? (?:numero|num|nr|nu)_(?:do_)?cartao social_security_number"""
    )
)
_LOOKALIKE = re.compile(
    r"\b(?:ds|tx|id|cd)?resenha|desenha[dmnr]|secret(?:ar[iy]|ion)|tokeni[sz]|segredo (?:de )?justica"
    r"|chave (?:de )?acesso (?:da )?(?:nf|ct)|senha (?:de )?atendimento|cartao (?:de )?ponto"
)

# These have other meanings, so the words around them decide: user_pin, but not pin_count or commit_hash.
_DOUBTFUL = _any_of("pass pw pins? otp ssn salt hash(?:ed|es)? digest")
_OWNER = _any_of("ds nm cd nr nu tx vl str user usr login admin auth db card account salted enc old new temp")
_PART = _any_of(
    "code number value hex enc encrypted plain md sha b?crypt history usuario cartao acesso login"
)
_THING = _any_of(
    """commit git file content body row block transaction image document doc chunk geo url arquivo
    boarding season day bus first map location daily weekly monthly email news pdf record exam test qc"""
)
_GLUED = re.compile(rf"\b({_OWNER}*)({_DOUBTFUL}+)({_PART}*)\b")
_DOUBTFUL_SECRET = re.compile(rf"\b{_DOUBTFUL}+(?: (?:d[aeo] )?{_PART})*$")

# A name may only say something about a secret: last in English, and mostly first in Portuguese.
_FIRST = _any_of(
    r"""(?:is|has|needs?|must|requires?|days|date|tem|exige|fl|flg|flag|ind|qt|qtde?|tipo|tp)\b
    dt dh data(?!_base) validade quantidade tentativas politica tamanho"""
)
_LAST = _any_of(
    r"""counts? length size types? polic(?:y|ies) attempts status strength scopes? usage limit cost price
    balance (?:tokens?|last)_used remaining budget symbol name version algorithm date time timestamp days age
    ttl expiry expiration expires?(?:_in)?
    (?:\w+ed|expires)?at (?:chang|creat|updat|expir|modifi|requir|enabl|revok|protect)ed(?:_on|_by)?
    (?:\w+ad[ao]|expira)?em alterada expirada expira validade usados"""
)
_COUNTED = _any_of("prompt completion input output reasoning cached? total max min avg num n number_of")
_ORDINARY = re.compile(
    rf"^{_FIRST}|\b{_LAST}$|\b{_COUNTED}(?: de)? tokens$|\btokens (?:in|out|per|entrada|saida)\b"
    rf"|^{_THING} {_DOUBTFUL}$"
)


@lru_cache(maxsize=50_000)
def is_secret(name: str, kind: str = "text") -> bool:
    """`kind` is a column's. No secret is a date or a truth value, and a number of tokens is a count."""
    if kind in ("date", "boolean") or (kind == "number" and "tokens" in name.lower()):
        return False
    if _SECRET.fullmatch(name.lower()):  # in any mix of capitals
        return True
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    text = _LOOKALIKE.sub("other", " ".join(re.findall(r"[a-z]+", fold(parted))))
    words = " ".join(_GLUED.sub(r"\1 \2 \3", _SECRET.sub(r" \g<0> ", text)).split())
    return bool(_SECRET.search(words) or _DOUBTFUL_SECRET.search(words)) and not _ORDINARY.search(words)
