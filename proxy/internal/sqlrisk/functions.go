package sqlrisk

import (
	"strings"
	"sync"

	"toolgate/proxy/internal/effect"
)

// These built-in functions change nothing, wait for nothing, and read no file and no table that the statement does not name.
const (
	commonFunctions = `count sum avg min max abs ceil ceiling floor round sign mod power pow sqrt exp ln log log10 pi degrees radians
		sin cos tan asin acos atan atan2 coalesce nullif lower upper length octet_length substr substring trim ltrim rtrim replace
		concat concat_ws format date time current_date current_time current_timestamp row_number rank dense_rank percent_rank
		cume_dist ntile lag lead first_value last_value nth_value json_array json_object`

	postgresFunctions = `array_agg string_agg json_agg jsonb_agg json_object_agg jsonb_object_agg bool_and bool_or every bit_and bit_or
		any_value stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp regr_slope regr_intercept regr_r2
		percentile_cont percentile_disc mode trunc div cbrt gcd lcm factorial width_bucket random gen_random_uuid greatest least
		num_nulls num_nonnulls char_length character_length bit_length btrim lpad rpad left right reverse repeat initcap position
		strpos split_part starts_with translate overlay ascii chr md5 sha224 sha256 sha384 sha512 encode decode to_hex normalize
		is_normalized quote_ident quote_literal quote_nullable convert_from convert_to like_escape similar_to_escape unaccent
		regexp_replace regexp_match regexp_matches regexp_like regexp_count regexp_instr regexp_substr regexp_split_to_array
		regexp_split_to_table string_to_array string_to_table array_to_string similarity word_similarity levenshtein
		now age extract date_part date_trunc date_bin make_date make_time make_timestamp make_timestamptz make_interval justify_days
		justify_hours justify_interval isfinite overlaps timezone to_char to_date to_timestamp to_number clock_timestamp
		statement_timestamp transaction_timestamp generate_series generate_subscripts unnest cardinality array_length array_lower
		array_upper array_ndims array_dims array_append array_prepend array_cat array_remove array_replace array_position
		array_positions array_fill int4range int8range numrange daterange tsrange tstzrange isempty text int4 int8 float8 numeric
		to_json to_jsonb row_to_json array_to_json json_build_object jsonb_build_object json_build_array jsonb_build_array
		json_array_length jsonb_array_length json_array_elements jsonb_array_elements json_array_elements_text
		jsonb_array_elements_text json_each jsonb_each json_each_text jsonb_each_text json_object_keys jsonb_object_keys json_typeof
		jsonb_typeof json_extract_path jsonb_extract_path json_extract_path_text jsonb_extract_path_text json_to_record jsonb_to_record
		json_to_recordset jsonb_to_recordset json_populate_record jsonb_populate_record jsonb_pretty jsonb_set jsonb_insert
		json_strip_nulls jsonb_strip_nulls jsonb_exists jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array
		jsonb_path_query_first to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank ts_rank_cd
		ts_headline setweight xpath host masklen network family st_x st_y st_astext st_asgeojson st_distance st_dwithin st_contains
		st_intersects st_within st_area st_length st_point st_makepoint st_setsrid st_transform st_centroid st_geomfromtext
		version current_database current_schema current_schemas current_setting pg_typeof pg_backend_pid pg_is_in_recovery
		pg_postmaster_start_time pg_blocking_pids inet_server_addr inet_server_port inet_client_addr format_type to_regclass to_regtype
		obj_description col_description shobj_description pg_size_pretty pg_size_bytes pg_column_size pg_database_size pg_table_size
		pg_indexes_size pg_relation_size pg_total_relation_size pg_get_constraintdef pg_get_indexdef pg_get_viewdef pg_get_expr
		pg_get_triggerdef pg_get_functiondef pg_get_function_arguments pg_get_function_result pg_get_function_identity_arguments
		pg_get_serial_sequence pg_get_userbyid pg_get_partkeydef pg_encoding_to_char pg_table_is_visible pg_type_is_visible
		pg_function_is_visible pg_has_role has_table_privilege has_schema_privilege has_database_privilege has_column_privilege
		has_function_privilege has_sequence_privilege pg_current_wal_lsn pg_wal_lsn_diff pg_last_wal_replay_lsn pg_last_wal_receive_lsn
		pg_last_xact_replay_timestamp pg_tablespace_size pg_partition_tree`

	mysqlFunctions = `group_concat json_arrayagg json_objectagg bit_and bit_or bit_xor bit_count any_value grouping std stddev stddev_pop
		stddev_samp variance var_pop var_samp if ifnull isnull greatest least truncate log2 cot rand conv crc32 md5 sha sha1 sha2 uuid
		bin_to_uuid uuid_to_bin char_length character_length bit_length lcase ucase left right mid lpad rpad reverse repeat space instr
		locate position substring_index find_in_set field elt strcmp ascii ord char_func insert_func hex unhex bin oct quote soundex
		to_base64 from_base64 convert charset collation regexp_like regexp_replace regexp_instr regexp_substr now sysdate curdate
		curtime localtime localtimestamp utc_date utc_time utc_timestamp timestamp unix_timestamp from_unixtime date_format time_format
		str_to_date get_format date_add date_sub adddate subdate addtime subtime datediff timediff timestampadd timestampdiff
		convert_tz extract year quarter month monthname week weekday weekofyear yearweek day dayname dayofmonth dayofweek dayofyear
		hour minute second microsecond last_day makedate maketime to_days from_days to_seconds sec_to_time time_to_sec period_diff
		json_extract json_unquote json_quote json_contains json_contains_path json_keys json_length json_type json_valid json_search
		json_set json_insert json_replace json_remove json_merge_patch json_pretty json_overlaps json_memberof json_value
		inet_aton inet_ntoa st_x st_y st_astext st_distance st_distance_sphere database schema user current_user version connection_id
		format_bytes format_pico_time json_depth inet6_aton inet6_ntoa`

	sqliteFunctions = `total group_concat string_agg ifnull iif if instr printf hex unhex quote char unicode typeof random trunc log2 like
		glob likely unlikely datetime julianday unixepoch strftime timediff json jsonb json_extract json_type json_valid json_quote
		json_array_length json_set json_insert json_replace json_remove json_patch json_pretty json_group_array json_group_object
		json_each json_tree generate_series bm25 highlight snippet sqlite_version changes total_changes last_insert_rowid`

	// notFunctions are one database's own syntax, which another's parser takes for a call.
	notFunctions = `rollup cube pragma_table_info pragma_table_xinfo pragma_table_list pragma_index_list pragma_index_info
		pragma_foreign_key_list pragma_page_count pragma_page_size`
)

var harmlessFunctions = sync.OnceValue(func() map[Dialect]effect.Set {
	all := []string{commonFunctions, postgresFunctions, mysqlFunctions, sqliteFunctions, notFunctions}
	return map[Dialect]effect.Set{
		PostgreSQL: effect.Words(commonFunctions + " " + postgresFunctions),
		MySQL:      effect.Words(commonFunctions + " " + mysqlFunctions),
		SQLite:     effect.Words(commonFunctions + " " + sqliteFunctions),
		Unknown:    effect.Words(strings.Join(all, " ")),
	}
})

func isHarmlessFunction(dialect Dialect, name string) bool { return harmlessFunctions()[dialect][name] }
