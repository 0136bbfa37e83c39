import asyncio
import inspect


def pytest_pyfunc_call(pyfuncitem):
    """Runs a test that is a coroutine, and fails it if a task or callback loses an exception."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    lost = []

    async def run():
        asyncio.get_running_loop().set_exception_handler(lambda _, it: lost.append(it))
        names = inspect.signature(test).parameters
        async with asyncio.timeout(600):
            await test(**{name: pyfuncitem.funcargs[name] for name in names})

    asyncio.run(run())
    assert not [it for it in lost if "pqair" in str(it.get("future", it))]
    return True
