"""Guards the routes that destroy: an ignored `domain` or a misspelt `dry_run` there could not be undone."""

from fastapi import Request, params

from daicho.errors import Invalid


def known_options(*names: str) -> params.Depends:
    """A dependency that refuses any query parameter but these and `identity`."""
    known = (*names, "identity")

    async def check(request: Request) -> None:
        for name in request.query_params:
            if name not in known:
                raise Invalid(f"{name[:40]}: not a query parameter of this route, which has {', '.join(known)}")

    return params.Depends(check)
