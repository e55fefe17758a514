int capi_stub;
