"""Random statements on a Paimon table `t`, each with what does the same to DuckDB's own `t`."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

COLUMNS = "k INTEGER, p VARCHAR, a BIGINT, s VARCHAR, d DECIMAL(9, 2), l INTEGER[]"
VALUE_COLUMNS = ("a", "s", "d", "l")


@dataclass(frozen=True)
class Kind:
    key: tuple[str, ...] = ()
    partitioned: bool = False
    options: Mapping[str, str] = field(default_factory=dict)
    # What an INSERT makes of a column {0}, where `t` has the key already and `n` is the new row.
    merged: str = "n.{0}"
    # Words of the errors with which such a table may refuse a statement.
    refusals: tuple[str, ...] = ()

    def definition(self, deletion_vectors: bool) -> str:
        options = {**self.options, "deletion-vectors.enabled": str(deletion_vectors).lower()}
        key = f", PRIMARY KEY ({', '.join(self.key)})" if self.key else ""
        listed = ", ".join(f"'{name}' = '{text}'" for name, text in options.items())
        return f"({COLUMNS}{key}) {'PARTITIONED BY (p)' * self.partitioned} WITH ({listed})"


@dataclass(frozen=True)
class Step:
    paimon: str
    # None if the statement changes no row.
    duckdb: str | None
    counted: bool = True


def _same(statement: str) -> Step:
    return Step(statement, statement)


class Script:
    def __init__(self, kind: Kind, seed: str) -> None:
        self.kind = kind
        self.random = random.Random(seed)
        self.added: list[str] = []

    def step(self) -> Step:
        weighted: dict[Callable[[], Step], int] = {
            self.insert: 6,
            self.update: 6,
            self.delete: 4,
            self.merge: 4,
            self.move: 2,
            self.transaction: 2,
            self.call: 3,
            self.add_column: 1,
        }
        return self.random.choices(list(weighted), list(weighted.values()))[0]()

    def source(self) -> str:
        """Rows whose `k` differ."""
        pick = self.random.randrange
        first, count, salt = pick(-20, 150), self.random.choice([1, 5, 40, 90]), pick(1, 1000)
        p = f"['x', 'y', 'a/b=湖', {'NULL' if 'p' not in self.kind.key else 'chr(122)'}]"
        return f"""(
            SELECT i::INTEGER AS k, {p}[1 + abs(i * {salt} // 7) % 4] AS p,
                nullif((i * {salt}) % 11, 3) AS a,
                CASE WHEN (i + {salt}) % 5 != 0 THEN repeat('v', abs(i) % 15) || {salt} END AS s,
                ((i + {salt}) * 0.25)::DECIMAL(9, 2) AS d,
                CASE WHEN i % 4 != 0 THEN [i, NULL, {salt}]::INTEGER[] END AS l
            FROM range({first}, {first + count * 2}, {pick(1, 3)}) r(i))"""

    def condition(self, depth: int = 0) -> str:
        number = self.random.randrange(160)
        if depth < 2 and self.random.random() < 0.3:
            word = self.random.choice(["AND", "OR", "AND NOT"])
            return f"({self.condition(depth + 1)} {word} {self.condition(depth + 1)})"
        return self.random.choice(
            [
                f"t.k = {number}",
                f"t.k < {number // 3}",
                f"t.k BETWEEN {number} AND {number + 25}",
                f"t.k IN ({number}, {number + 1}, {number + 7})",
                f"t.k % 7 = {number % 7}",
                f"t.a > {number % 11}",
                f"t.a + t.k < {number // 2}",
                f"t.d >= {number}.25",
                f"t.k IN (SELECT k FROM {self.source()})",
                "t.p = 'x'",
                "t.p IS NULL",
                "t.s IS NULL",
                "t.s LIKE 'vvvvvvv%'",
                *(f"t.{column} IS NULL" for column in self.added),
            ]
        )

    def assignments(self, *more: str) -> str:
        number = self.random.randrange(100)
        choices = [
            f"a = coalesce(t.a, 0) + {number}",
            self.random.choice([f"s = 'set {number}'", "s = NULL", "s = concat(t.s, t.k)"]),
            f"d = t.k * 0.5 + {number}",
            f"l = [t.k, {number}]",
            *(f"{column} = t.k + {number}" for column in self.added),
        ]
        by_column = {one.split()[0]: one for one in [*choices, *more]}
        return ", ".join(self.random.sample(list(by_column.values()), self.random.randint(1, 3)))

    def insert(self) -> Step:
        source = self.source()
        plain = f"INSERT INTO t BY NAME FROM {source}"
        if not self.kind.key:
            return _same(plain)
        same_key = " AND ".join(f"t.{column} = n.{column}" for column in self.kind.key)
        columns = [column for column in ("p", *VALUE_COLUMNS) if column not in self.kind.key]
        merged = ", ".join(
            f"{column} = {self.kind.merged.format(column)}" for column in columns + self.added
        )
        nulls = "".join(f", NULL AS {column}" for column in self.added)
        return Step(
            plain,
            f"""MERGE INTO t USING (SELECT *{nulls} FROM {source}) n ON {same_key}
                WHEN MATCHED THEN UPDATE SET {merged} WHEN NOT MATCHED THEN INSERT BY NAME""",
        )

    def update(self) -> Step:
        if self.random.random() < 0.25:
            sets = self.assignments("d = n.d")
            return _same(f"UPDATE t SET {sets} FROM {self.source()} n WHERE t.k = n.k")
        return _same(f"UPDATE t SET {self.assignments()} WHERE {self.condition()}")

    def move(self) -> Step:
        """Changes keys or partitions, perhaps to those of other rows."""
        change = self.random.choice(["k = k + 1", "k = 140 - k", "k = k + 200", "p = 'y'"])
        where = self.random.choice(["true", self.condition()])
        return _same(f"UPDATE t SET {change} WHERE {where}")

    def delete(self) -> Step:
        chance = self.random.random()
        if chance < 0.05:
            return _same("DELETE FROM t")
        if chance < 0.25:
            return _same(f"DELETE FROM t USING {self.source()} n WHERE t.a = n.a AND n.k % 9 = 0")
        return _same(f"DELETE FROM t WHERE {self.condition()}")

    def merge(self) -> Step:
        actions = [
            f"WHEN MATCHED AND {self.condition(2)} THEN DELETE",
            f"WHEN MATCHED AND n.k % 3 = 0 THEN UPDATE SET {self.assignments('d = n.d')}",
            f"WHEN MATCHED THEN UPDATE SET {self.assignments('d = n.d + t.k')}",
            "WHEN NOT MATCHED AND n.k % 5 = 0 THEN INSERT (k, p, s) VALUES (n.k, n.p, 'fifth')",
            "WHEN NOT MATCHED THEN INSERT BY NAME",
            "WHEN NOT MATCHED BY SOURCE AND t.k % 11 = 0 THEN DELETE",
        ]
        chosen = sorted(self.random.sample(range(len(actions)), self.random.randint(1, 5)))
        listed = " ".join(actions[index] for index in chosen)
        return _same(f"MERGE INTO t USING {self.source()} n ON t.k = n.k {listed}")

    def transaction(self) -> Step:
        steps = [self.random.choice([self.insert, self.update, self.delete])(), self.insert()]
        end = self.random.choice(["COMMIT", "COMMIT", "ROLLBACK"])
        kept = "; ".join(str(step.duckdb) for step in steps) if end == "COMMIT" else None
        return Step(f"BEGIN; {steps[0].paimon}; {steps[1].paimon}; {end}", kept, counted=False)

    def call(self) -> Step:
        calls = [
            "compact('t')",
            "compact('t', fully := true)",
            "compact_manifests('t')",
            "materialize_deletions('t')",
            "expire_snapshots('t', keep := 2)",
        ]
        if int(self.kind.options.get("bucket", "-1")) > 0:
            calls.append(f"rescale('t', {self.random.randint(1, 4)})")
        elif not self.kind.key and "row-tracking.enabled" not in self.kind.options:
            strategy = self.random.choice(["order", "zorder", "hilbert"])
            calls += [f"cluster('t', columns := ['a', 'k'], strategy := '{strategy}')"] * 2
        return Step(f"CALL paimon_{self.random.choice(calls)}", None, counted=False)

    def add_column(self) -> Step:
        self.added.append(f"added_{len(self.added)}")
        statement = f"ALTER TABLE t ADD COLUMN {self.added[-1]} INTEGER"
        return Step(statement, statement, counted=False)
