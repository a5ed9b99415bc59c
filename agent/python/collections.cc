#include "agent/python/collections.h"

#include <dlfcn.h>
#include <unistd.h>

#include "agent/clock.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/this_thread.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent::python {
namespace {

constexpr const char* kFact = "python-gc";
constexpr uint64_t kShortestCollection = 100 * kMicrosecond;

struct Object;

// All in the stable ABI, so no version needs offsets of its own.
struct Method {
  const char* name;
  Object* (*function)(Object* self, Object* arguments);
  int flags;
  const char* help;
};

struct Calls {
  int (*is_initialized)();
  int (*add_pending_call)(int (*function)(void*), void* argument);
  Object* (*import)(const char* name);
  Object* (*attribute)(Object* object, const char* name);
  Object* (*new_function)(const Method* method, Object* self, Object* module);
  int (*append)(Object* list, Object* item);
  int (*parse)(Object* arguments, const char* format, ...);
  Object* (*build)(const char* format, ...);
  Object* (*item)(Object* dictionary, const char* key);
  long (*as_long)(Object* number);
  void (*release)(Object* object);
  void (*clear_error)();
} python;

std::atomic<bool> is_asked{false};
std::atomic<bool> is_added{false};
uint64_t asked_off_main_at = 0;
uint64_t started_at = 0;  // Only one collection runs at a time.

Object* on_collection(Object* /*self*/, Object* arguments) {
  const char* phase = nullptr;
  Object* details = nullptr;
  if (python.parse(arguments, "sO", &phase, &details) == 0) return nullptr;
  const uint64_t time = now();
  if (std::string_view(phase) == "start") {
    started_at = time;
  } else if (started_at != 0 && time - started_at >= kShortestCollection) {
    Object* generation = python.item(details, "generation");
    const auto number = static_cast<uint32_t>(generation != nullptr ? python.as_long(generation) : 0);
    if (const ThisThread thread; thread)
      thread->record_span(ring::SpanKind::PythonGc, started_at, time, thread->thread(), number);
  }
  return python.build("");
}

int add_callback(void* /*unused*/) {
  constexpr int kTakesTuple = 1;
  static constexpr Method kMethod{"coldtrace", on_collection, kTakesTuple, nullptr};
  Object* module = python.import("gc");
  Object* callbacks = module != nullptr ? python.attribute(module, "callbacks") : nullptr;
  Object* function = callbacks != nullptr ? python.new_function(&kMethod, nullptr, nullptr) : nullptr;
  if (function != nullptr && python.append(callbacks, function) == 0) {
    is_added = true;
    // The main thread may have been waiting all along for the one that uses the GPU.
    const bool is_late = asked_off_main_at != 0 && now() > asked_off_main_at + 200 * kMillisecond;
    if (const ThisThread thread; thread && !is_late) define_fact(kFact, "watched");
  } else {
    python.clear_error();
  }
  for (Object* object : {function, callbacks, module}) python.release(object);
  return 0;
}

template <typename Function>
bool find(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(real_dlsym(RTLD_DEFAULT, name));
  return function != nullptr;
}

}  // namespace

void watch_collections() {
  if (is_added) define_fact(kFact, "watched");
  if (is_asked) return;
  const bool found =
      find(python.is_initialized, "Py_IsInitialized") && find(python.add_pending_call, "Py_AddPendingCall") &&
      find(python.import, "PyImport_ImportModule") && find(python.attribute, "PyObject_GetAttrString") &&
      find(python.new_function, "PyCFunction_NewEx") && find(python.append, "PyList_Append") &&
      find(python.parse, "PyArg_ParseTuple") && find(python.build, "Py_BuildValue") &&
      find(python.item, "PyDict_GetItemString") && find(python.as_long, "PyLong_AsLong") &&
      find(python.release, "Py_DecRef") && find(python.clear_error, "PyErr_Clear");
  if (!found || python.is_initialized() == 0) return;
  is_asked = true;
  define_fact(kFact, "unwatched");
  if (gettid() != getpid()) asked_off_main_at = now();
  python.add_pending_call(add_callback, nullptr);
}

}  // namespace coldtrace::agent::python
