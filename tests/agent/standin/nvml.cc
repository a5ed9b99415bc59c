// A stand-in libnvidia-ml.so.1, with one GPU that is out of persistence mode.

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, void** /*device*/) { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 1;
  return 0;
}

int nvmlDeviceGetPersistenceMode(void* /*device*/, int* mode) {
  *mode = 0;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
