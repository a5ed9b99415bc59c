// Launches on a pointer into every kind of memory, and with arguments that end at an unmapped page.
// It prints each pointer's offset from the start of its allocation.
#include <cuda.h>
#include <sys/mman.h>

#include <cstring>

#include "case.cuh"

struct Large {
  char* pointer;
  char rest[1712];
};

__global__ void point(char* /*pointer*/) {}
__global__ void point_large(Large /*large*/, int /*last*/) {}
__global__ void nothing() {}

cudaStream_t stream = nullptr;

void launch(const char* kind, void* start, size_t offset) {
  point<<<1, 1, 0, stream>>>(static_cast<char*>(start) + offset);
  tell(kind, static_cast<double>(offset));
}

void launch_on_mapped_memory() {
  constexpr size_t kPiece = 2 << 20;
  CUdeviceptr start = 0;
  CHECK(cuMemAddressReserve(&start, 4 * kPiece, 0, 0, 0));
  CUmemAllocationProp properties{
      CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  for (size_t piece = 0; piece < 2; ++piece) {
    CUmemGenericAllocationHandle handle = 0;
    CHECK(cuMemCreate(&handle, kPiece, &properties, 0));
    CHECK(cuMemMap(start + piece * kPiece, kPiece, 0, handle, 0));
  }
  launch("mapped", reinterpret_cast<void*>(start), kPiece + 28);
  point<<<1, 1, 0, stream>>>(reinterpret_cast<char*>(start) + 3 * kPiece + 1);  // only reserved
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cuMemUnmap(start, 2 * kPiece));
  point<<<1, 1, 0, stream>>>(reinterpret_cast<char*>(start) + kPiece + 1);  // no longer mapped
}

void launch_on_each_kind() {
  void* memory = nullptr;
  size_t pitch = 0;
  CHECK(cudaMalloc(&memory, 512));
  CHECK(cudaMalloc(&memory, 512));  // It adjoins the first.
  launch("plain", memory, 4);
  CHECK(cudaMallocPitch(&memory, &pitch, 100, 10));
  launch("pitched", memory, 9 * pitch + 8);
  CHECK(cudaMallocManaged(&memory, 4096));
  launch("managed", memory, 12);
  CHECK(cudaMallocHost(&memory, 4096));
  launch("pinned", memory, 16);
  memory = std::aligned_alloc(4096, 4096);
  CHECK(cudaHostRegister(memory, 4096, 0));
  launch("registered", memory, 20);
  CHECK(cudaMallocAsync(&memory, 4096, stream));
  launch("pooled", memory, 24);
  CHECK(cudaFreeAsync(memory, stream));
  launch_on_mapped_memory();
}

// The graph owns the memory, and its child graph holds the kernel.
void launch_in_graph() {
  cudaGraph_t graph = nullptr;
  cudaGraph_t child = nullptr;
  cudaGraphNode_t nodes[3] = {};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphCreate(&child, 0));
  cudaMemAllocNodeParams memory{};
  memory.poolProps.allocType = cudaMemAllocationTypePinned;
  memory.poolProps.location = {cudaMemLocationTypeDevice, 0};
  memory.bytesize = 4096;
  CHECK(cudaGraphAddMemAllocNode(nodes, graph, nullptr, 0, &memory));
  char* pointer = static_cast<char*>(memory.dptr) + 36;
  void* arguments[] = {&pointer};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(point), 1, 1, 0, arguments};
  CHECK(cudaGraphAddKernelNode(nodes + 1, child, nullptr, 0, &parameters));
  CHECK(cudaGraphAddChildGraphNode(nodes + 2, graph, nodes, 1, child));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, stream));
  tell("graphs_own", 36);
}

// Reading a byte more than the driver does would be fatal.
void launch_at_the_edge() {
  char* end =
      static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
      4096;
  CHECK(mprotect(end, 4096, PROT_NONE));
  CUfunction large = nullptr;
  CUfunction empty = nullptr;
  CHECK(cudaGetFuncBySymbol(&large, reinterpret_cast<void*>(point_large)));
  CHECK(cudaGetFuncBySymbol(&empty, reinterpret_cast<void*>(nothing)));
  int attempt = 0;
  const auto attempt_with = [&](CUfunction function, void** arguments, void** extra) {
    tell("result_" + std::to_string(attempt++),
         cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, extra));
  };
  void* arguments[] = {end - sizeof(Large), end - sizeof(int)};
  attempt_with(large, arguments, nullptr);
  for (size_t size : {1724, 1720, 1719, 1000, 65, 8, 3, 0, 4000}) {
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, end - size,
                     CU_LAUNCH_PARAM_END};
    attempt_with(large, nullptr, extra);
    attempt_with(large, arguments, extra);
    attempt_with(empty, nullptr, extra);
  }
  void* only_end[] = {CU_LAUNCH_PARAM_END};
  attempt_with(large, nullptr, only_end);
  attempt_with(empty, nullptr, only_end);
  attempt_with(large, nullptr, nullptr);
  attempt_with(empty, reinterpret_cast<void**>(end), nullptr);
  attempt_with(nullptr, arguments, nullptr);
  tell("result_no_config", cuLaunchKernelEx(nullptr, large, arguments, nullptr));
}

int main() {
  CHECK(cudaStreamCreate(&stream));
  launch_on_each_kind();
  launch_in_graph();
  launch_at_the_edge();
  CHECK(cudaDeviceSynchronize());
}
