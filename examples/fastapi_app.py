"""An inference service that records its predictions, and their labels when they come.

    evalgauge serve --data-dir data &
    python examples/fastapi_app.py        # once: registers the model
    gunicorn examples.fastapi_app:app --preload --workers 2 --worker-class uvicorn_worker.UvicornWorker

It needs fastapi, gunicorn and uvicorn-worker. It keeps answering while evalgauge is away.
"""

import math
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from pydantic import BaseModel, Field

import evalgauge as eg

# Neither connects yet, so the app starts without evalgauge. Each worker gets a buffer and a thread of its own.
client = eg.Client(os.environ.get("EVALGAUGE_ADDRESS", "localhost:50051"))
recorder = client.recorder("fraud", version="v1")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    # Uvicorn can end its process by a signal, which skips the flush at exit.
    async with recorder:
        yield


app = FastAPI(lifespan=lifespan)


class Payment(BaseModel):
    id: str
    amount: float = Field(ge=0)
    country: str


class Outcome(BaseModel):
    id: str
    is_fraud: bool


@app.post("/predict")
async def predict(payment: Payment) -> dict[str, float]:
    score = 1 - math.exp(-payment.amount / 500)  # Your model goes here.
    recorder.add(id=payment.id, score=score, slices={"country": payment.country})
    return {"score": score}


@app.post("/outcome", status_code=204)
async def outcome(outcome: Outcome) -> None:
    recorder.add(id=outcome.id, label=outcome.is_fraud)


if __name__ == "__main__":
    print(client.register("fraud", eg.Binary()))
