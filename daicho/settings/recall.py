"""How text is embedded, searched and ranked."""

from typing import Literal

from pydantic import BaseModel, Field, SecretStr

Fusion = Literal["score", "rank"]

ENGLISH_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-97m-multilingual-r2"


class RecallSettings(BaseModel):
    """The embedder and the tokenizer shape the read models; the rest can change from one start to the next."""

    embedder: str = Field(
        MULTILINGUAL_EMBEDDER,
        min_length=1,
        description="A model's Hugging Face name or folder, `sentence-transformers:NAME`, `openai:NAME`, or `none`. "
        f"`{ENGLISH_EMBEDDER}` is smaller and faster, and reads only English.",
    )
    embedder_url: str = Field(
        "https://api.openai.com/v1", description="The base URL of the endpoint that an `openai:` embedder calls."
    )
    embedder_key: SecretStr | None = Field(None, description="The API key of that endpoint.")
    embedder_languages: str | None = Field(
        None,
        description="The languages that the embedder knows, such as `en,ja`, or `*`. The default depends on the model.",
    )
    min_similarity: float | None = Field(
        None,
        ge=-1,
        le=1,
        description="The lowest cosine at which a text matches by meaning alone. The default depends on the model.",
    )
    exact_search_items: int = Field(
        50_000,
        ge=0,
        description="Above this many passages, an identity's vectors are quantised to a quarter of the memory.",
    )
    reranker: str | None = Field(
        None, description="A cross-encoder that reorders the best hits, such as `cross-encoder/ms-marco-MiniLM-L6-v2`."
    )
    fusion: Fusion = Field(
        "score", description="Whether recall combines its channels by normalised score or by weighted reciprocal rank."
    )
    tokenizer: Literal["stemmed", "plain"] = Field(
        "stemmed", description="Whether keyword search reduces English words to their stems."
    )
