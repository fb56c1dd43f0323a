"""The databases that `sql` writes for.

No transpiler makes one from another. sqlglot 30 translates the syntax of our DuckDB text, but
exactness lies in what it passes on unchanged: collations, epochs, tests of a type, the N before
SQL Server's text, and numbers that Snowflake reads as decimals. Those are all that a dialect holds.
"""

from fasttree.export.dialects.base import SqlDialect
from fasttree.export.dialects.duckdb import DuckDB
from fasttree.export.dialects.postgres import Postgres
from fasttree.export.dialects.sqlite import SQLite
from fasttree.export.dialects.warehouses import BigQuery, MySQL, Snowflake, Spark, SqlServer

DIALECTS: dict[str, SqlDialect] = {
    "duckdb": DuckDB(),
    "sqlite": SQLite(),
    "postgres": Postgres(),
    "mysql": MySQL(),
    "sqlserver": SqlServer(),
    "bigquery": BigQuery(),
    "snowflake": Snowflake(),
    "spark": Spark(),
}
