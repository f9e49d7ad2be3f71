// C = A * B with cuBLAS, checked on the CPU. The library comes from the cluster's toolkit if that
// has it, and from yours if not.
//
//   nvcc $(gpurun flags) gemm.cu -lcublas -o gemm
//   gpurun submit ./gemm

#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

// Square, and stored column by column, as cuBLAS expects.
using Matrix = std::vector<float>;
const int n = 256;
const size_t matrix_bytes = sizeof(float) * n * n;

static void check(cudaError_t status, const char* step) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "gemm: %s: %s\n", step, cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
  }
}

static void check(cublasStatus_t status, const char* step) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    std::fprintf(stderr, "gemm: %s: cuBLAS status %d\n", step, static_cast<int>(status));
    std::exit(EXIT_FAILURE);
  }
}

static float* copy_to_gpu(const Matrix& matrix) {
  float* copy = nullptr;
  check(cudaMalloc(&copy, matrix_bytes), "allocating");
  check(cudaMemcpy(copy, matrix.data(), matrix_bytes, cudaMemcpyHostToDevice),
        "copying to the GPU");
  return copy;
}

static int count_correct(const Matrix& a, const Matrix& b, const Matrix& c) {
  int correct = 0;
  for (int column = 0; column < n; ++column) {
    for (int row = 0; row < n; ++row) {
      float expected = 0;
      for (int k = 0; k < n; ++k) {
        expected += a[k * n + row] * b[column * n + k];
      }
      correct += c[column * n + row] == expected;
    }
  }
  return correct;
}

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0), "finding a GPU");
  std::printf("Device: %s (compute capability %d.%d)\n", device.name, device.major, device.minor);

  // Sums of small whole numbers are exact in any order, so the results can be compared with ==.
  Matrix a(n * n);
  Matrix b(n * n);
  Matrix c(n * n);
  for (int i = 0; i < n * n; ++i) {
    a[i] = i % 7;
    b[i] = i % 5;
  }
  float* gpu_a = copy_to_gpu(a);
  float* gpu_b = copy_to_gpu(b);
  float* gpu_c = copy_to_gpu(c);

  cublasHandle_t cublas;
  check(cublasCreate(&cublas), "starting cuBLAS");
  const float alpha = 1;
  const float beta = 0;
  check(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &alpha, gpu_a, n, gpu_b, n, &beta,
                    gpu_c, n),
        "multiplying");
  check(cudaMemcpy(c.data(), gpu_c, matrix_bytes, cudaMemcpyDeviceToHost), "reading the result");

  check(cublasDestroy(cublas), "stopping cuBLAS");
  check(cudaFree(gpu_a), "freeing");
  check(cudaFree(gpu_b), "freeing");
  check(cudaFree(gpu_c), "freeing");

  const int correct = count_correct(a, b, c);
  std::printf("gemm: %d of %d results are correct\n", correct, n * n);
  return correct == n * n ? EXIT_SUCCESS : EXIT_FAILURE;
}
