// Linked into the shared library alone. One of the caller's threads may still be tuning while the process ends, as a
// daemon thread in Python does. With its static objects destroyed under it, it would crash or store nonsense. So the
// linker sends here the calls that register their destructors, and none is ever run.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's --wrap sets the name
extern "C" __attribute__((visibility("hidden"))) int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/,
                                                                         void* /*library*/) {
  return 0;
}
