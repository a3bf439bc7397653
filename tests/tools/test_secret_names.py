import pytest

from lastro.tools.secret_names import is_secret

SECRETS = """
password PassWord pAsSwOrD passwd userpassword encrypted_password password2 password_hash password_hint
password_reset_token one_time_password database_password pwd pwdhash PWDHASH usr_pwd pw pwhash
passhash userpass
smtp_pass passphrase senha Senhas DSSENHA ds_senha NRSENHA TXSENHA senhausuario usuariosenha hash_senha
SenhaAtual palavra_passe contraseña segredo chave_api chave_secreta chavePrivada código_de_segurança
credenciais credentials secret clientsecret secretaccesskey secret_answer token tokens accesstoken APIToken
refresh_tokens token_data authtoken apikey API_KEY x-api-key private_key_pem sessionKey hash salt hashed_pw
user_hash pin PIN_CODE NRPIN doorPin pin_cartao otp otp_code totp_seed recovery_codes cvv card_number
numero_cartao ssn passwords password_resets tb_senhas api_keys oauth_access_tokens ApiKey hash_value
stripe_key hmac_key otp_seed 2fa_seed last_password_used pin_cartao_cliente database_url chave_integracao
"""
ORDINARY = """
token_count tokenCount TOKENCOUNT prompt_tokens max_tokens tokens_in tokens_used token_type token_usage
tokenizer qtd_tokens hashtag hashtags geohash commit_hash file_hash hash_algorithm passenger passport compass
bypass passed pass_rate boarding_pass passagem repasse secretary secretaria SECRETÁRIO subsecretaria resenha
DSRESENHA desenho desenhado_por password_changed_at passwordChangedAt passwordchangedat password_expires_at
password_policies has_password must_change_password failed_password_attempts last_password_change_date
DTSENHA dt_alteracao_senha data_senha senha_alterada_em credenciado credenciamento salto basalt salt_grams
salary spin shipping opinion pinned pin_count weekly_digest key primary_key keyword chave_pix palavra_chave
monkey api_key_name id name email session_id author scorecard_number zip_code footprint customer_key
segredo_justica chave_acesso_nfe senha_atendimento num_cartao_ponto pdf_hash qc_pass token_balance
"""


@pytest.mark.parametrize(("names", "expected"), [(SECRETS, True), (ORDINARY, False)], ids=["secret", "not"])
def test_names(names, expected):
    assert [name for name in names.split() if is_secret(name) is not expected] == []


def test_a_columns_kind_can_clear_its_name():
    assert not any(
        [is_secret("secret", "boolean"), is_secret("senha", "date"), is_secret("tokens", "number")]
    )
    assert is_secret("senha", "number") and is_secret("token", "number")
