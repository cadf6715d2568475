"""Engines that stand in for those which cannot be run: ZetaSQL for BigQuery, and DuckDB for three more."""

from datetime import timedelta
from functools import cache

import sqlglot
from sqlglot import exp

from treerules.databases.addresses import Address
from treerules.databases.base import clock_text
from treerules.databases.duck import DuckDB
from treerules.databases.inline import InlineRows
from treerules.export.sql import DIALECTS
from treerules.model.schema import Kind

TRANSLATED = ("sqlserver", "oracle", "snowflake")
_COLLATION_FEATURES = [13026, 13027]


@cache
def _analyzer():
    from zetasql import api, types

    language = types.LanguageOptions.maximum_features()
    language.enabled_language_features += _COLLATION_FEATURES
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = api.CatalogBuilder("tests").with_builtin_functions(functions).build()
    return types.AnalyzerOptions(language_options=language), catalog


class ZetaSQL(InlineRows):
    """Google's own implementation of BigQuery's language."""

    text_for_times = "STRING"

    def __init__(self):
        super().__init__(DIALECTS["bigquery"], Address("bigquery"))

    def connect(self):
        _analyzer()

    def close(self):
        self.views.clear()

    def constant_rows(self, types, rows):
        names = [*map(self.dialect.quote, types)]
        cast = (", ".join(map("CAST({} AS {}) AS {}".format, row, types.values(), names)) for row in rows)
        return f"SELECT * FROM UNNEST([{', '.join(map('STRUCT({})'.format, cast))}])"

    def fetch(self, sql):
        from zetasql.api import PreparedQuery

        options, catalog = _analyzer()
        builder = PreparedQuery.builder().set_sql(self.with_views(sql))
        with builder.set_analyzer_options(options).set_catalog(catalog).prepare() as query:
            table = query.execute().content.table_data
            rows = [row.cell for row in table.row] if table else []
            if rows:
                yield {
                    each.name: [_value(row[place]) for row in rows]
                    for place, each in enumerate(query.columns)
                }


def _value(cell):
    """Only those of the types that outputs have."""
    values = (cell.int64_value, cell.double_value, cell.string_value, cell.bool_value)
    return next((value for value in values if value is not None), None)


class Translated(DuckDB):
    """DuckDB, running another engine's SQL as sqlglot translates it. This checks the logic, and no quirk."""

    def __init__(self, name):
        super().__init__(DIALECTS[name], Address(name))
        self._reader = {"sqlserver": "tsql"}.get(name, name)

    def connect(self):
        super().connect()
        self.connection.execute("SET TimeZone = 'UTC'; CREATE VIEW dual AS SELECT 1 AS dummy")
        for macro in _MACROS:
            self.connection.execute(f"CREATE MACRO {macro}")

    def load(self, columns, rows):
        """As the engine itself would store them."""
        name, kinds = self.dialect.name, dict(columns)
        for column, kind in columns.items():
            kinds[column] = {
                Kind.TIME: Kind.TEXT,
                Kind.BOOLEAN: kind if name == "snowflake" else Kind.INTEGER,
            }.get(kind, kind)
        super().load(kinds, [[*map(self._cell, row)] for row in rows])

    def _cell(self, value):
        if isinstance(value, timedelta):
            return clock_text(value)
        if isinstance(value, bool) and self.dialect.name != "snowflake":
            return int(value)
        is_absent = {"oracle": value == "", "sqlserver": value != value}.get(self.dialect.name)
        return None if is_absent else value

    def fetch(self, sql):
        tree = sqlglot.parse_one(sql.replace("BINARY_DOUBLE_NAN", "TO_BINARY_DOUBLE('NaN')"), self._reader)
        for node in reversed([*tree.walk()]):
            node.replace(_mended(node, self.dialect.name))
        return super().fetch(tree.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE))


def _mended(node, dialect):
    """What sqlglot leaves as it is, or translates into something else."""
    if isinstance(node, exp.Lateral):
        node.set("cross_apply", None)
        node.parent.set("kind", "CROSS")
    elif isinstance(node, exp.Add) and exp.DPipe in (type(node.left), type(node.right)):
        return exp.DPipe(this=node.left, expression=node.right)
    elif isinstance(node, exp.Anonymous) and node.name == "NCHAR":
        return exp.DPipe(this=exp.Literal.string(""), expression=exp.func("chr", *node.expressions))
    elif isinstance(node, exp.National):
        return exp.Literal.string(node.name)
    elif isinstance(node, exp.Collate):
        return node.this
    elif isinstance(node, exp.StrToTime):
        return exp.cast(node.this, "timestamp")
    elif isinstance(node, exp.DataType) and node.is_type("float"):
        return exp.DataType.build("double")
    elif isinstance(node, exp.Cast) and node.to.is_type("varbinary"):
        return exp.Anonymous(this="encode", expressions=[node.this])
    elif isinstance(node, exp.Like) and dialect == "sqlserver" and "[" in node.expression.name:
        pattern = exp.Literal.string(node.expression.name.translate(str.maketrans("%_^", "*?!")))
        test = exp.Glob(this=node.this, expression=pattern)
        return exp.not_(test) if node.args.get("negate") else test
    return node


_MACROS = (
    "datalength(x) AS strlen(x)",
    "dump(x) AS IF(typeof(x) = 'VARCHAR', 'Typ=1 ', 'Typ=2 ')",
    "is_varchar(x) AS variant_typeof(x) = 'VARCHAR'",
    "nanvl(x, other) AS IF(isnan(x), other, x)",
    "sys_extract_utc(x) AS x AT TIME ZONE 'UTC'",
    "to_binary_double(x) AS x::DOUBLE",
)
