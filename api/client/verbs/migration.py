"""The clients' verbs for migration. All need an operator."""

from daicho.api.client.calls import Call, given, verb
from daicho.schemas.wire.migration import Diff, Migration, Probed


class MigrationVerbs:
    @verb
    def migration(self) -> Call[Migration]:
        """The generations, and how far any migration has got."""
        return Call("GET", "/v1/migration", Migration)

    @verb
    def migration_diff(self) -> Call[Diff]:
        return Call("GET", "/v1/migration/diff", Diff)

    @verb
    def migrate_generation(
        self,
        *,
        embedder: str | None = None,
        embedder_languages: str | None = None,
        tokenizer: str | None = None,
        fusion: str | None = None,
        reranker: str | None = None,
        min_similarity: float | None = None,
    ) -> Call[Migration]:
        """Start to build a generation with these settings beside the live one."""
        return Call("POST", "/v1/migration/generation", Migration, given(locals()))

    @verb
    def migrate_from(
        self,
        kind: str,
        *,
        into: str | None = None,
        domain: str | None = None,
        table: str | None = None,
        id_column: str | None = None,
        content_column: str | None = None,
        vector_column: str | None = None,
        identity_column: str | None = None,
        domain_column: str | None = None,
        time_column: str | None = None,
        attributes_column: str | None = None,
        embedder: str | None = None,
        distance: str | None = None,
    ) -> Call[Migration]:
        """Start a migration from the `pgvector` table or `mcp` server at the node's DAICHO_MIGRATE_SOURCE."""
        return Call("POST", "/v1/migration/source", Migration, given(locals()))

    @verb
    def probe_migration(self) -> Call[Probed]:
        """Compare identities that no recall has. Call it again while some remain."""
        return Call("POST", "/v1/migration/probe", Probed)

    @verb
    def sync_migration(self, *, force: bool = False, take_over: bool | None = None) -> Call[Migration]:
        return Call("POST", "/v1/migration/sync", Migration, given(locals()))

    @verb
    def cut_over(self, *, max_loss: float | None = None, force: bool = False) -> Call[Migration]:
        return Call("POST", "/v1/migration/cut-over", Migration, given(locals()))

    @verb
    def roll_back(self, *, force: bool = False) -> Call[Migration]:
        return Call("POST", "/v1/migration/roll-back", Migration, given(locals()))

    @verb
    def retire_migration(self, *, force: bool = False) -> Call[Migration]:
        """After the cut-over, let go of the old side for good."""
        return Call("POST", "/v1/migration/retire", Migration, given(locals()))

    @verb
    def abort_migration(self, *, force: bool = False) -> Call[Migration]:
        return Call("POST", "/v1/migration/abort", Migration, given(locals()))
