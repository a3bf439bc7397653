"""The functions known only to compute a value. Any other is refused."""

_AGGREGATES = """
any_value approx_count_distinct array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count count_big
covar_pop covar_samp every group_concat grouping grouping_id listagg max median min mode percentile
percentile_cont percentile_disc range_agg regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope
regr_sxx regr_sxy regr_syy std stddev stddev_pop stddev_samp stdev stdevp string_agg sum total var var_pop
var_samp variance varp cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
ratio_to_report row_number
"""
_LOGIC = """
cast choose coalesce convert decode greatest if ifnull iif isdate isnull isnumeric least likelihood likely
nullif num_nonnulls num_nulls nvl nvl2 pg_typeof try_cast try_convert typeof unlikely
"""
_MATHS = """
abs acos acosh asin asinh atan atan2 atanh cbrt ceil ceiling cos cosh cot degrees div exp floor gcd lcm ln log
log10 log2 mod pi pow power radians rand random round scale sign sin sinh sqrt square tan tanh to_number
trim_scale trunc truncate width_bucket
"""
_TEXT = """
ascii bit_length bm25 btrim casefold char char_length character_length charindex chr concat concat_ws
convert_from convert_to datalength difference elt encode field find_in_set format glob hex highlight initcap
instr lcase left len length levenshtein like locate lower lpad ltrim match md5 mid normalize octet_length
overlay patindex phraseto_tsquery plainto_tsquery position printf quote quote_ident quote_literal regexp
regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
regexp_split_to_table regexp_substr repeat replace replicate reverse right rpad rtrim setweight sha256
similarity snippet soundex space split_part starts_with str strcmp string_split string_to_array
string_to_table strpos stuff substr substring substring_index to_char to_hex to_tsquery to_tsvector translate
trim ts_headline ts_rank ts_rank_cd ucase unaccent unhex unicode upper websearch_to_tsquery word_similarity
"""
_DATES = """
add_months adddate age clock_timestamp convert_tz curdate current_date current_time current_timestamp curtime
date date_add date_bin date_format date_part date_sub date_trunc dateadd datediff datefromparts datename
datepart datetime datetrunc day dayname dayofmonth dayofweek dayofyear eomonth extract from_days from_unixtime
getdate getutcdate hour isfinite julianday justify_days justify_hours justify_interval last_day localtime
localtimestamp make_date make_interval make_time make_timestamp make_timestamptz makedate minute month
monthname months_between next_day now numtodsinterval numtoyminterval quarter sec_to_time second
statement_timestamp str_to_date strftime subdate sysdate sysdatetime time time_format time_to_sec timediff
timestamp timestampadd timestampdiff timezone to_date to_days to_timestamp transaction_timestamp
unix_timestamp unixepoch utc_date utc_timestamp week weekday weekofyear year yearweek
"""
_COLLECTIONS = """
array_append array_cat array_dims array_length array_lower array_ndims array_position array_positions
array_prepend array_remove array_replace array_to_json array_to_string array_upper cardinality daterange
enum_range generate_series generate_subscripts int4range int8range isempty lower_inc lower_inf numrange
trim_array tsrange tstzrange unnest upper_inc upper_inf isjson json jsonb row_to_json to_json to_jsonb
"""
_JSON = """
agg array array_elements array_elements_text array_length arrayagg build_array build_object contains each
each_text exists extract extract_path extract_path_text group_array group_object insert keys length object
object_agg object_keys objectagg patch path_exists path_match path_query path_query_array path_query_first
pretty query quote remove replace set strip_nulls to_record to_recordset tree type typeof unquote valid value
"""
# Keywords and types that a bracket may follow.
_SYNTAX = """
against all and any apply array as asymmetric between both by case cube distinct else escape except exists
filter first for from group groups having ilike in intersect interval is join lateral leading limit
materialized minus next not offset on or over overlaps range rlike rollup row rows select sets some symmetric
then to top trailing union using values when where zone binary bit character datetime2 dec decimal float
float4 float8 int2 int4 int8 nchar number numeric nvarchar text timestamptz varbinary varchar varchar2 varying
"""

CALLABLE = frozenset(
    " ".join([_AGGREGATES, _LOGIC, _MATHS, _TEXT, _DATES, _COLLECTIONS, _SYNTAX]).split()
) | {f"{prefix}_{name}" for prefix in ("json", "jsonb") for name in _JSON.split()}
