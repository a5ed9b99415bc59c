// What the OpenCL test programs share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define MUST(status) must(status, __LINE__)

inline void must(long status, int line) {
  if (status == 0) return;
  std::fprintf(stderr, "line %d: %ld\n", line, status);
  std::exit(1);
}

inline double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

inline void tell(const char* name, double value) { std::printf("%s=%f\n", name, value); }

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Device {
  static constexpr size_t kCells = 64;

  cl_device_id id = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_mem cells = nullptr;

  Device() {
    cl_platform_id platform = nullptr;
    MUST(clGetPlatformIDs(1, &platform, nullptr));
    MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr));
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, id, 0, nullptr);
    float zeros[kCells] = {};
    cells = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, nullptr);
    MUST(cells == nullptr || queue == nullptr);
  }

  cl_program build(int addend) const {
    const std::string text =
        "kernel void relax(global float* cells, int rounds) { size_t at = get_global_id(0);"
        "for (int round = 0; round < rounds; ++round) cells[at] = 0.5f * cells[at] + " +
        std::to_string(addend) + "; }";
    const char* source = text.c_str();
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    MUST(clBuildProgram(program, 1, &id, "", nullptr, nullptr));
    return program;
  }

  cl_kernel kernel_of(cl_program program, cl_int rounds) const {
    cl_kernel kernel = clCreateKernel(program, "relax", nullptr);
    MUST(clSetKernelArg(kernel, 0, sizeof(cl_mem), &cells));
    MUST(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
    return kernel;
  }

  void launch(cl_kernel kernel, cl_event* event = nullptr) const {
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kCells, &kCells, 0, nullptr, event));
  }
};
