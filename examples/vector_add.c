// c = a + b with OpenCL, checked on the host. It takes a GPU if there is one, and else any device,
// such as the CPU that PoCL offers.
//
//   cc vector_add.c -lOpenCL -o vector_add
//   gpurun submit ./vector_add

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { count = 1 << 16, max_platforms = 16 };

static const char* source =
    "kernel void add(global const int* a, global const int* b, global int* c) {\n"
    "  const size_t i = get_global_id(0);\n"
    "  c[i] = a[i] + b[i];\n"
    "}\n";

static void check(cl_int status, const char* step) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "vector_add: %s: OpenCL error %d\n", step, status);
    exit(EXIT_FAILURE);
  }
}

static cl_int find_device(cl_device_type type, cl_device_id* device) {
  cl_platform_id platforms[max_platforms];
  cl_uint found = 0;
  check(clGetPlatformIDs(max_platforms, platforms, &found), "finding a driver");
  for (cl_uint i = 0; i < found && i < max_platforms; ++i) {
    if (clGetDeviceIDs(platforms[i], type, 1, device, NULL) == CL_SUCCESS) {
      return CL_SUCCESS;
    }
  }
  return CL_DEVICE_NOT_FOUND;
}

static cl_kernel build_kernel(cl_context context) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "loading the source");
  check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "compiling");
  cl_kernel kernel = clCreateKernel(program, "add", &status);
  check(status, "finding the kernel");
  clReleaseProgram(program);
  return kernel;
}

int main(void) {
  cl_device_id device;
  if (find_device(CL_DEVICE_TYPE_GPU, &device) != CL_SUCCESS) {
    check(find_device(CL_DEVICE_TYPE_ALL, &device), "finding a device");
  }
  char name[256];
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "naming the device");
  printf("Device: %s\n", name);

  cl_int status;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "creating a context");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "creating a queue");
  cl_kernel kernel = build_kernel(context);

  static cl_int a[count], b[count], c[count];
  for (int i = 0; i < count; ++i) {
    a[i] = i;
    b[i] = 2 * i + 1;
  }
  cl_int* arguments[] = {a, b, c};
  cl_mem buffers[3];
  for (cl_uint i = 0; i < 3; ++i) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a, arguments[i], &status);
    check(status, "copying to the device");
    check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "setting an argument");
  }

  const size_t work_items = count;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &work_items, NULL, 0, NULL, NULL),
        "launching the kernel");
  check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof c, c, 0, NULL, NULL),
        "reading the result");

  for (int i = 0; i < 3; ++i) {
    clReleaseMemObject(buffers[i]);
  }
  clReleaseKernel(kernel);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);

  int correct = 0;
  for (int i = 0; i < count; ++i) {
    correct += c[i] == a[i] + b[i];
  }
  printf("vector_add: %d of %d results are correct\n", correct, count);
  return correct == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
