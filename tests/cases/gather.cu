// A gather of 128-byte rows, on pointers carved from one large block at several offsets.
//   gather [FORM [ROUND_UP_TO]]
#include <cuda.h>

#include <functional>

#include "case.cuh"

constexpr size_t kRows = 1 << 23;
constexpr unsigned kBlocks = kRows * 8 / 256;

struct Tables {
  size_t rows;
  float4* out;
  const float4* in;
};

__device__ void gather(float4* out, const float4* in, size_t rows) {
  for (size_t index = blockIdx.x * size_t{blockDim.x} + threadIdx.x; index < rows * 8;
       index += gridDim.x * blockDim.x) {
    const size_t row = index / 8;
    out[row * 40503 % kRows * 8 + index % 8] = in[row * 2654435761 % kRows * 8 + index % 8];
  }
}

__global__ void gather_rows(float4* out, const float4* in, size_t rows) { gather(out, in, rows); }
__global__ void gather_tables(int /*unused*/, Tables tables) { gather(tables.out, tables.in, tables.rows); }

template <int kInstance>
__global__ void gather_instance(float4* out, const float4* in, size_t rows) {
  gather(out, in, rows);
}

char* block = nullptr;
cudaStream_t stream = nullptr;
int unused = 0;

Tables tables_at(size_t offset) {
  return {kRows, reinterpret_cast<float4*>(block + (size_t{3} << 30) + offset),
          reinterpret_cast<float4*>(block + offset)};
}

// Marks the line that the finding must name.
#define HERE(...) (line = __LINE__, __VA_ARGS__)
int line = 0;

void launch_directly(const std::string& form, Tables tables) {
  void* arguments[] = {&unused, &tables};
  if (form == "plain") HERE(gather_rows<<<kBlocks, 256, 0, stream>>>(tables.out, tables.in, kRows));
  if (form == "struct") HERE(gather_tables<<<kBlocks, 256, 0, stream>>>(0, tables));
  if (form == "ex") {
    const cudaLaunchConfig_t config{kBlocks, 256, 0, stream};
    HERE(cudaLaunchKernelEx(&config, gather_tables, 0, tables));
  }
  if (form == "cooperative") {
    int count = 0;
    CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    HERE(cudaLaunchCooperativeKernel(gather_tables, 4 * count, 256, arguments, 0, stream));
  }
  if (form == "extra") {
    CUfunction function = nullptr;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(gather_tables)));
    struct {
      int unused;
      Tables tables;
    } buffer{0, tables};
    size_t size = sizeof buffer;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    HERE(cuLaunchKernel(function, kBlocks, 1, 1, 256, 1, 1, 0, stream, nullptr, extra));
  }
}

// With `padded`, an aligned launch of the same kernel and a small kernel come first.
cudaGraph_t capture(Tables tables, bool padded) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  if (padded) damp<<<1, 32, 0, stream>>>(reinterpret_cast<float*>(block));
  if (padded) gather_tables<<<kBlocks, 256, 0, stream>>>(0, tables_at(0));
  launch_directly("struct", tables);
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

// A function that launches the gather at that offset.
std::function<void()> prepare(const std::string& form, size_t offset) {
  static cudaGraphExec_t shared = nullptr;
  static cudaGraphNode_t shared_node = nullptr;
  Tables tables = tables_at(offset);
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  if (form == "captured" || form == "padded" || form == "updated") graph = capture(tables, form == "padded");
  if (form == "built" || form == "set") {
    void* arguments[] = {&unused, &tables};
    const cudaKernelNodeParams parameters{reinterpret_cast<void*>(gather_tables), kBlocks, 256, 0, arguments};
    CHECK(cudaGraphCreate(&graph, 0));
    if (form == "built" || shared == nullptr)
      HERE(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  }
  if (graph == nullptr) return [=] { launch_directly(form, tables); };

  cudaGraphExec_t executable = shared;
  if (executable == nullptr) CHECK(cudaGraphInstantiate(&executable, graph));
  if (shared == nullptr && (form == "set" || form == "updated")) {
    shared = executable;
    shared_node = node;
  }
  return [=]() mutable {
    void* arguments[] = {&unused, &tables};
    const cudaKernelNodeParams parameters{reinterpret_cast<void*>(gather_tables), kBlocks, 256, 0, arguments};
    cudaGraphExecUpdateResultInfo result{};
    if (form == "set") HERE(cudaGraphExecKernelNodeSetParams(executable, shared_node, &parameters));
    if (form == "updated") CHECK(cudaGraphExecUpdate(executable, graph, &result));
    CHECK(cudaGraphLaunch(executable, stream));
  };
}

double time_of(const std::function<void()>& launch) {
  const double start = now_ms();
  launch();
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaGetLastError());
  return now_ms() - start;
}

// For a first launch, whose cost to the host is spent while another kernel runs.
double time_on_device(const std::function<void()>& launch) {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  advance<<<1, 32, 0, stream>>>(reinterpret_cast<float*>(block), 1'000'000);
  CHECK(cudaEventRecord(start, stream));
  launch();
  CHECK(cudaEventRecord(end, stream));
  CHECK(cudaEventSynchronize(end));
  float time = 0;
  CHECK(cudaEventElapsedTime(&time, start, end));
  return time;
}

void compare_offsets(const std::string& form, size_t round_up_to) {
  const std::vector<size_t> offsets = {0, 16, 32, 64, 128};
  std::vector<std::function<void()>> launches;
  for (const size_t offset : offsets)
    launches.push_back(prepare(form, (offset + round_up_to - 1) / round_up_to * round_up_to));
  std::vector<std::vector<double>> times(offsets.size());
  for (int round = 0; round < 12; ++round) {
    for (size_t index = 0; index < offsets.size(); ++index) times[index].push_back(time_of(launches[index]));
  }
  for (size_t index = 1; index < offsets.size(); ++index)
    tell("slowdown_" + std::to_string(offsets[index]), median(times[index]) / median(times[0]));
}

int main(int argc, char** argv) {
  const std::string form = argument(argc, argv, 1, "plain");
  CHECK(cudaMalloc(&block, size_t{7} << 30));
  CHECK(cudaStreamCreate(&stream));
  const Tables aligned = tables_at(0);
  const Tables odd = tables_at(16);
  if (form == "instances") {
    cudaFuncAttributes loaded{};
    CHECK(cudaFuncGetAttributes(&loaded, gather_instance<0>));
    CHECK(cudaFuncGetAttributes(&loaded, gather_instance<1>));
    tell("aligned_ms", time_on_device([&] {
           gather_instance<0><<<kBlocks, 256, 0, stream>>>(aligned.out, aligned.in, kRows);
         }));
    tell("odd_ms", time_on_device([&] {
           HERE(gather_instance<1><<<kBlocks, 256, 0, stream>>>(odd.out, odd.in, kRows));
         }));
  } else if (form == "never-aligned") {
    std::vector<double> times(20);
    for (double& time : times) time = time_of([&] { launch_directly("plain", odd); });
    tell("odd_ms", median(times));
  } else {
    compare_offsets(form, std::stoul(argument(argc, argv, 2, "1")));
  }
  tell("line", line);
}
