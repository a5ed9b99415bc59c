// An OpenCL program with two troubles: it compiles in its timed path, and its loop stalls every 250 ms.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

const char* source = R"(
kernel void relax(global float* cells) {
  size_t at = get_global_id(0);
  for (int round = 0; round < 200; ++round) cells[at] = 0.5f * cells[at] + 1;
})";

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL failed with error %d; clinfo shows what is installed.\n", status);
  std::exit(1);
}

[[gnu::noinline]] void write_checkpoint() { std::this_thread::sleep_for(13ms); }

[[gnu::noinline]] void control_loop(cl_command_queue queue, cl_kernel kernel, size_t cells) {
  Clock::time_point due = Clock::now() + 500ms;
  for (int checkpoints = 0; checkpoints < 9;) {
    check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &cells, &cells, 0, nullptr, nullptr));
    check(clFlush(queue));
    if (Clock::now() >= due) {
      write_checkpoint();
      due += 250ms;
      ++checkpoints;
    }
    check(clFinish(queue));
  }
}

}  // namespace

int main() {
  constexpr size_t kCells = 256;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int status = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status);
  float zeros[kCells] = {};
  cl_mem cells = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
  check(status);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "relax", &status);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &cells));
  control_loop(queue, kernel, kCells);
}
