/* Carries the tracer inside the agent, which travels as one file. Empty in a build without it. */
  .section .rodata
  .global gpurun_tracer_start, gpurun_tracer_end
gpurun_tracer_start:
#ifdef TRACER
  .incbin TRACER
#endif
gpurun_tracer_end:
  .section .note.GNU-stack, "", %progbits
