"""The words that some engine does not take for a column's name unless they are quoted."""

_WORDS = """
accessible add all alter analyse analyze and anti any array as asc asensitive asof assert_rows_modified
asymmetric at authorization auto autoincrement before between bigint binary bit blob boolean both by call
cascade case cast change char character check coalesce collate collation column columns commit concurrently
condition constraint contains continue convert create cross cube cume_dist current current_catalog
current_date current_path current_role current_schema current_time current_timestamp current_user cursor
database databases date day_hour day_microsecond day_minute day_second deallocate dec decimal declare
default deferrable define delayed delete delete_domain_id dense_rank desc describe deterministic distinct
distinctrow div do do_domain_ids double drop dual each else elseif empty enclosed end enum escape escaped
except exclude execute exists exit explain extract false fetch final first_value float float4 float8
following for force foreign format freeze from full fulltext function generated get glob global grant
greatest group grouping grouping_id groups hash having high_priority hour_microsecond hour_minute
hour_second if ignore ignore_domain_ids ilike in index inf infile infinity initially inner inout insensitive
insert int int1 int2 int3 int4 int8 integer intersect interval into io_after_gtids io_before_gtids is isnull
iterate join json_array json_exists json_object json_query json_serialize json_table json_value key keys
kill lag lambda last_value lateral lead leading least leave left like limit linear lines listagg load
localtime localtimestamp lock long longblob longtext lookup loop low_priority m map master_bind
master_demote_to_replica master_demote_to_slave master_ssl_verify_server_cert match maxvalue mediumblob
mediumint mediumtext merge middleint minute_microsecond minute_second mod modifies nan national natural
nchar new no no_write_to_binlog none normalize not nothing notnull nth_value ntile null nullif nulls numeric
of offset oid on only optimize optimizer_costs option optionally or order out outer outfile over overlaps
overlay page_checksum parse_vcol_expr partition percent_rank pivot pivot_longer pivot_wider placing portion
position positional preceding precision prepare prewhere primary procedure proto purge qualify raise range
rank read read_write reads real recursive ref_system_id references regexp release rename repeat replace
require resignal respect restrict return returning revoke right rlike rollup row row_number rowid rows
sample schema schemas second_microsecond select semi sensitive separator session_user set setof settings
show signal similar skip smallint some spatial specific sql sql_big_result sql_calc_found_rows
sql_small_result sqlexception sqlstate sqlwarning ssl starting stats_auto_recalc stats_persistent
stats_sample_pages stored straight_join struct substring summarize symmetric sysdate system t table
tablesample terminated then time timestamp tinyblob tinyint tinytext to top trailing transaction treat
trigger trim true try_cast tuple uescape unbounded undo union unique unlock unnest unpack unpivot unsigned
update usage use user using utc_date utc_time utc_timestamp values varbinary varchar varcharacter variadic
varying verbose virtual when where while window with within write xmlattributes xmlconcat xmlelement
xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable xor year_month zerofill
"""
KEYWORDS = frozenset(_WORDS.split())
