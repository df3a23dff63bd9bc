"""The service as messages: conversion, handlers, and the gRPC server around them."""
