;;;; SBCL's compiler is the linter of Lisp: fail if it warns of anything in the file named.

(let ((output (format nil "~a/lint-~d.fasl" (or (sb-ext:posix-getenv "TMPDIR") "/tmp") (sb-unix:unix-getpid))))
  (multiple-value-bind (compiled warned)
      (compile-file (second sb-ext:*posix-argv*) :output-file output :verbose nil)
    (when compiled (delete-file compiled))
    (sb-ext:exit :code (if warned 1 0))))
