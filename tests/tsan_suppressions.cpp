// Linked into weir under TSan, since a gateway in a container gets no TSAN_OPTIONS.

// libstdc++ 12 guards std::atomic<std::shared_ptr> with a lock bit that TSan takes for no lock.
extern "C" const char* __tsan_default_suppressions() { return "race:std::_Sp_atomic"; }
