// Every fix that a report can give. A fix must be correct when it is followed to the letter.
#include <array>

#include "collector/report/advice/fix.h"

namespace coldtrace {

std::span<const FixKind> fix_kinds() {
  using enum FixKind::Effect;
  constexpr int kAutomatic = FixKind::kAutomatic;
  constexpr int kUntried = FixKind::kUntried;
  // A warm-up on the real data would be one step too many, for an optimiser or a kernel that works in place.
  // And a trace does not always hold a copy's direction, so a wait is asked for in either.
  static constexpr auto kKinds = std::to_array<FixKind>({
      // Starting CUDA
      {"start-cuda-early", Moves, "{how} at start-up, after {after}", ""},
      {"lazy-loading", Removes, "unset CUDA_MODULE_LOADING=EAGER, which loads every kernel with the context",
       "Each kernel then loads at its first launch.", kAutomatic},
      {"persistence-mode", Reduces,
       "turn persistence mode on (nvidia-smi -pm 1), so that the GPU is not set up anew for each process",
       "That needs root, and costs a little idle power.", kAutomatic | kUntried},
      {"hide-unused-gpus", Reduces,
       "set CUDA_VISIBLE_DEVICES={gpus} to skip the GPUs that the program never uses", "{renumbering}",
       kAutomatic | kUntried},
      {"drop-unused-context", Reduces,
       "choose the GPU before any other use of CUDA, since GPU {gpu} got a context and no work", "",
       kUntried},

      // Loading code
      {"build-for-gpu", Removes, "{how}, so that it holds machine code for this GPU",
       "The binary grows by that code."},
      {"unset-force-ptx-jit", Removes,
       "unset CUDA_FORCE_PTX_JIT, which makes the driver ignore the machine code in every binary", "",
       kAutomatic},
      {"keep-jit-cache", Reduces, "{how}, so that only the first run compiles", "", kAutomatic},
      {"load-kernels-early", Moves, "at start-up, before the GPU is busy, call {call} on {kernels}", ""},
      {"eager-loading", Moves, "set CUDA_MODULE_LOADING=EAGER, which loads every kernel at start-up",
       "That takes longer there, and uses more GPU memory.", kAutomatic},
      {"set-stack-limit", Moves, "at start-up, call {call}({limit}, {bytes}){and_load}",
       "The GPU then holds that stack for every thread that it can run, as it does from this launch on "
       "anyway."},
      {"warm-up", Moves, "{how} at start-up, on scratch data with the shapes and types that it will meet",
       ""},
      {"plan", Reduces,
       "with no edit, make a plan from this trace with coldtrace plan, and run with COLDTRACE_PLAN. The "
       "agent then "
       "does this work in the background, while the program starts",
       "coldtrace fix measures that, and prints the lines to use.", kAutomatic},
      {"load-early", Moves, "{how} at start-up", ""},

      // Compiling, tuning and planning
      {"keep-compiler-cache", Reduces, "set {variable} to a private folder that is kept between runs{also}",
       "The first run still compiles.", kAutomatic},
      {"compile-once", Removes, "the same work is compiled again and again. {how}", ""},
      {"stop-specialising", Removes, "{how}", "The kernel may then run a little slower."},
      {"mark-dynamic", Removes,
       "mark the sizes that change with torch._dynamo.mark_dynamic, before the first call "
       "(TORCH_LOGS=recompiles names them)",
       "The kernel may then run a little slower."},
      {"pad-shapes", Removes, "each new shape pays this, so pad the inputs to a few fixed shapes",
       "Padding changes results unless it is masked out."},
      {"warm-up-shapes", Moves,
       "each new shape pays this, so run every shape {times} at start-up, on scratch data", ""},
      {"no-cudnn-attention", Removes,
       "call torch.backends.cuda.enable_cudnn_sdp(False), since cuDNN builds an attention kernel for each "
       "sequence length",
       "The kernel in its place may run a little slower, and round differently."},
      {"no-cudnn-benchmark", Removes,
       "set torch.backends.cudnn.benchmark = False, since each new shape is tuned",
       "The kernels may then be slower, and round differently."},
      {"bucket-autotune-key", Removes,
       "round the sizes in the autotuner's key up, as with triton.next_power_of_2, since each new key is "
       "tuned",
       "Some sizes may then get a slower configuration."},
      {"keep-plans", Removes, "{library} sets the same work up again and again. {how}",
       "Each plan holds some GPU memory."},
      {"upload-graph-early", Moves, "instantiate each graph at start-up, and call cudaGraphUpload on it", ""},
      {"update-graph", Removes,
       "graphs of the same kernels are instantiated again and again. Keep one, and update it with "
       "cudaGraphExecUpdate",
       "An update fails if the graph's structure has changed; instantiate it anew then."},

      // The host
      {"pin-thread", Removes,
       "pin this thread alone to {core}. Call sched_setaffinity in that thread, after it has started any "
       "threads or processes, since they would inherit the pin",
       ""},
      {"raise-cpu-quota", Removes,
       "run fewer busy threads (OMP_NUM_THREADS), or raise the quota ({file}; docker --cpus; limits.cpu in "
       "Kubernetes)",
       "A higher quota leaves less for the host's other work.", kAutomatic | kUntried},
      {"steer-interrupts", Removes,
       "in a virtual machine, ask for dedicated cores; otherwise steer interrupts off this CPU "
       "(/proc/irq/*/smp_affinity_list)",
       "That needs root, and affects the whole machine.", kAutomatic | kUntried},
      {"reuse-host-memory", Removes, "allocate that memory once, touch it at start-up, and reuse it",
       "Clear it where the program expects zeros."},
      {"read-data-early", Moves, "read that data at start-up, if it fits in memory",
       "Lock it in (mlock) if other work may push it out."},
      {"freeze-heap", Removes,
       "call gc.freeze() after start-up, so that collections skip the objects that exist by then",
       "Cycles among those objects are then never freed."},
      {"stop-collecting", Removes,
       "remove any gc.collect() from the loop, and call gc.disable(). Collect only where a pause does no "
       "harm",
       "Cycles hold their memory, on the GPU too, until then."},
      {"move-to-process", Removes, "move {work} to another process, or into code that releases the GIL",
       "A process needs its own copy of the data."},
      {"work-in-background", Removes, "move that work to another thread",
       "It needs its own copy of any data that the loop changes."},
      {"wait-in-background", Removes, "take that wait out of the loop, and hand it to another thread", ""},
      {"child-in-background", Removes, "run the child from another thread",
       "What it reports then comes a little later."},
      {"shorten-lock", Removes,
       "find the thread that this one waits for, and let it do its long work outside the lock, or further "
       "ahead",
       ""},
      {"persistent-workers", Removes,
       "set persistent_workers=True, since the DataLoader ends its workers and starts new ones for each "
       "epoch",
       "The workers then miss later changes to the dataset, such as its set_epoch()."},
      {"more-workers", Removes, "{how}, or make each sample cheaper",
       "An IterableDataset must split its samples among the workers, or each one repeats them all."},
      {"save-in-background", Removes, "{how}",
       "That thread must finish before the buffers are reused or the program exits."},
      {"stay-awake", Removes,
       "poll instead of sleeping, and launch an empty kernel more often than every "
       "{pause} while idle",
       "Both cost power, and polling takes a core."},

      // Bottlenecks
      {"use-graph", Removes, "{how}",
       "A graph replays the same kernels on the same addresses, so copy each input into one buffer, and keep "
       "the shapes fixed."},
      {"hide-host-work", Removes, "do that work ahead of the loop, {where}",
       "It must not depend on that step's results."},
      {"enable-tf32", Removes, "let the fp32 matrix products use the tensor cores: {how}",
       "TF32 rounds their inputs to 10 bits of mantissa, so the results change a little."},
      {"overlap-copies", Removes,
       "make the next step's copies on a second stream while this step's kernels run",
       "That takes pinned memory, a second buffer, and events to order the two streams."},
      {"communicate-less-often", Removes, "{how}", "A larger effective batch can change how a model trains."},

      // Memory and copies
      {"reuse-memory", Removes, "{how}",
       "Freeing also waits for the GPU, so synchronise wherever the program relied on that."},
      {"keep-allocator-cache", Removes,
       "drop {call} from the loop, so that the allocator keeps the memory that the loop uses",
       "Other processes then cannot have that memory."},
      {"largest-input-first", Moves,
       "the allocator's cache is still growing, so run one step on scratch data of the largest size at "
       "start-up",
       ""},
      {"keep-pool-memory", Removes,
       "raise the pool's cudaMemPoolAttrReleaseThreshold, as to UINT64_MAX, so that it does not give its "
       "memory back at each wait",
       "Other processes then cannot have that memory."},
      {"thrust-allocator", Removes,
       "give Thrust's algorithms an allocator that keeps its blocks, as thrust::cuda::par(allocator), and "
       "construct any device_vector before the loop",
       "That memory stays in use."},
      {"expandable-segments", Removes,
       "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, so that freed blocks of different sizes can be "
       "used together",
       "It does not help if the live tensors alone fill the GPU.", kAutomatic},
      {"lower-peak-memory", Removes,
       "lower the peak use of GPU memory: free what is no longer needed, or use a smaller batch",
       "A smaller batch can change the results."},
      {"keep-on-device", Removes, "{how}", "Fetch it only when the host needs it."},
      {"fetch-less-often", Removes, "{how}", ""},
      {"pin-host-memory", Removes, "{how}", "{wait}"},
      {"make-async", Removes, "{how}, so that the host goes on meanwhile", "{wait}"},
      {"prefetch-managed", Removes,
       "move that memory with cudaMemPrefetchAsync: to the GPU before a kernel uses it, and to the host "
       "before the host does",
       ""},

      // Calls, streams and the GPU
      {"reuse-resource", Removes, "keep {call} away from the running loop: {how}",
       "Synchronise wherever the program relied on that call to wait."},
      {"call-less-often", Removes, "call {call} only now and then, and keep any answer that it gives",
       "The program's results must not depend on the calls that are left out.", kUntried},
      {"avoid-default-stream", Removes,
       "give it a stream of its own (cudaMemsetAsync, cudaMemcpyAsync), since the default stream waits for "
       "every blocking stream and holds them all up",
       "Order with events whatever relied on that wait."},
      {"own-gpu", Removes,
       "give this process a GPU of its own, among those that you may use; nvidia-smi lists the other "
       "processes",
       "", kAutomatic},
      {"check-power", Removes, "check cooling and the power limit (nvidia-smi -q -d PERFORMANCE)", "",
       kAutomatic | kUntried},
      {"lock-clocks", Reduces,
       "lock the GPU's clock at a level that it can hold (nvidia-smi -i GPU -lgc MHZ)",
       "That needs root, costs power, and holds for all of that GPU's users until nvidia-smi -i GPU -rgc.",
       kAutomatic | kUntried},

      // Alignment. Rounding a pointer alone would make the kernel use other data, and run past the end.
      {"align-offsets", Removes,
       "round offsets up to a multiple of {bytes} bytes where the block is divided up, and enlarge the block "
       "to match",
       "{caveat}"},
      {"copy-view", Removes, "copy the view once with {call}, outside the loop",
       "The copy takes memory of its own."},
      {"pad-dimension", Removes,
       "pad the matrices' rows with zeros to a multiple of {elements} elements, the result's too (such as a "
       "vocabulary's size)",
       "Slice the result before it is used."},
      {"align-data", Removes,
       "move that data to an offset that is a multiple of {bytes} bytes, and enlarge its allocation to match",
       ""},

      {"find-access", Investigates,
       "run compute-sanitizer --tool memcheck on the program, which names the kernel and the access", ""},
      {"investigate", Investigates, "{how}", ""},
      {"none", None, "none {why}", ""},
  });
  return kKinds;
}

}  // namespace coldtrace
