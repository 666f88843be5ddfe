;;;; Runs the code of one Common Lisp stage. ../README.md describes the arguments.
;;;;
;;;; SBCL compiles each definition as it loads this file, so there are few of them.

(in-package :cl-user)

(setf *read-default-float-format* 'double-float
      *print-pretty* nil)

(defvar *line* ""
  "The current line, with a character for each byte, so that a filter passes it on exactly.")
(defvar *unread* nil "A line that was read ahead, and is the next.")
(defvar *mode* (second sb-ext:*posix-argv*))
(defvar *input* (sb-sys:make-fd-stream 0 :input t :external-format :latin-1))
(defvar *output* (sb-sys:make-fd-stream 1 :output t :external-format :latin-1))

(defun decode (bytes)
  "In text that is not UTF-8, each high byte is held as a surrogate, which PRINT-ROW turns back."
  (cond ((every (lambda (char) (< (char-code char) 128)) (the simple-string bytes)) bytes)
        ((ignore-errors
          (sb-ext:octets-to-string (sb-ext:string-to-octets bytes :external-format :latin-1)
                                   :external-format :utf-8)))
        (t (map 'string
                (lambda (char) (if (< (char-code char) 128) char (code-char (+ #xdc00 (char-code char)))))
                bytes))))

(defun read-col (text)
  "The number that TEXT spells, or else TEXT. Nothing but a numeral ever reaches the reader."
  (let ((value (and (some #'digit-char-p text)
                    (every (lambda (char) (find char "0123456789+-./eE")) text)
                    (or (ignore-errors (parse-integer text))
                        (ignore-errors (read-from-string text))))))
    (if (numberp value) value text)))

(defun split (text separator)
  (loop for start = 0 then (1+ end)
        for end = (position separator text :start start)
        collect (subseq text start end)
        while end))

(defun column (index)
  "A field of the current line, or NIL where it has too few."
  (let ((line *line*))
    (declare (type (simple-array character (*)) line) (optimize speed)
             (sb-ext:muffle-conditions sb-ext:compiler-note))
    (loop for start = 0 then (1+ end)
          for end = (position #\Tab line :start start)
          for at of-type fixnum from 0
          when (eql at index) return (read-col (decode (subseq line start end)))
          while end)))

(define-symbol-macro *l* (decode *line*))
(define-symbol-macro *cols* (mapcar #'read-col (split *l* #\Tab)))

(defun str (&rest values) (format nil "~{~a~}" values))

(defun join (separator &rest values)
  (apply #'str (rest (loop for value in values collect separator collect value))))

(defun partial (function &rest first)
  (lambda (&rest rest) (apply function (append first rest))))

(defun starts-with-p (text prefix) (eql (search prefix text) 0))

(defun ends-with-p (text suffix)
  (starts-with-p (reverse text) (reverse suffix)))

(defun held-byte (char)
  (and (<= #xdc80 (char-code char) #xdcff) (- (char-code char) #xdc00)))

(defun print-row (&rest values)
  (loop for (value . rest) on values
        do (if (and (stringp value) (find-if #'held-byte value))
               (loop for char across value
                     for byte = (held-byte char)
                     do (if byte (write-byte byte *standard-output*) (write-char char)))
               (princ value))
           (write-char (if rest #\Tab #\Newline)))
  (values))

(defmacro r (&rest forms)
  "Prints all the values of FORMS as one row."
  `(multiple-value-call #'print-row ,@forms))

(defun take-line ()
  "What was printed leaves before a read that may block, so a slow source's rows pass on."
  (unless (or *unread* (listen *input*))
    (finish-output *standard-output*)
    (finish-output *output*))
  (or (shiftf *unread* nil) (read-line *input* nil)))

(defun next-line ()
  (when (string= *mode* "predicate")
    (error "this stage takes one row at a time, and cannot read ahead"))
  (take-line))

(defun each-while (step holds)
  "Calls STEP on the current line, and on those after it while HOLDS is true of them."
  (let ((*line* *line*))
    (loop do (funcall step)
          while (and (setf *line* (next-line)) (funcall holds))
          finally (setf *unread* *line*))))

(defmacro rw (test)
  "This line and those after it while TEST is true of them, as multiple values."
  (let ((lines (gensym)))
    `(let (,lines)
       (each-while (lambda () (push *l* ,lines)) (lambda () ,test))
       (values-list (nreverse ,lines)))))

(defmacro ru (test) `(rw (not ,test)))

(defmacro reduce-while (test &rest clauses)
  "Each clause is (FUNCTION VALUE [INITIAL]); without INITIAL the first value starts it."
  (let ((states (loop repeat (length clauses) collect (gensym)))
        (unset (list 'quote (gensym))))
    `(let ,(loop for state in states
                 for (nil nil . initial) in clauses
                 collect (list state (if initial (first initial) unset)))
       (each-while
        (lambda ()
          ,@(loop for state in states
                  for (function value) in clauses
                  collect `(setf ,state (if (eq ,state ,unset)
                                            ,value
                                            (funcall ,function ,state ,value)))))
        (lambda () ,test))
       (values ,@states))))

(defmacro sr (&rest clauses) `(reduce-while t ,@clauses))

(defmacro se (function value partition &rest initial)
  (let ((key (gensym)))
    `(let ((,key ,partition))
       (reduce-while (equal ,partition ,key) (,function ,value ,@initial)))))

(defun closure-binding (word)
  "The binding that KIND:NAME:PATH asks for, as a list of one, or of none."
  (destructuring-bind (kind name &rest parts) (split word #\:)
    (let ((symbol (intern (string-upcase name)))
          (path (apply #'join #\: parts)))
      (cond ((string= kind "file") `((,symbol ,(str "file://" path))))
            ((and (string= kind "name") (find-symbol (string symbol) :cl)) nil)
            (t (with-open-file (file (sb-ext:parse-native-namestring path)
                                     :external-format :latin-1)
                 (let ((bytes (make-string (file-length file))))
                   (read-sequence bytes file)
                   `((,symbol ,(decode bytes))))))))))

(defun compile-row (code words)
  "In a map, each value of each form is a row; otherwise the last form gives the verdict."
  (let ((forms (read-from-string (format nil "(~a~%)" code)))
        (fields (loop for letter across "ABCDEFGHIJKLMNOPQ"
                      for index from 0
                      collect `(,(intern (string letter)) (column ,index))))
        (*error-output* (make-broadcast-stream)))
    (when (string= *mode* "map")
      (setf forms (loop for form in forms
                        collect `(mapc #'print-row (multiple-value-list ,form)))))
    (compile nil `(lambda ()
                    (symbol-macrolet ,fields
                      (symbol-macrolet ,(mapcan #'closure-binding words) ,@forms))))))

(defun run (code &rest words)
  (let ((row (compile-row code words))
        (predicatep (string= *mode* "predicate"))
        (filters (string= *mode* "filter")))
    (loop while (setf *line* (take-line))
          do (let ((value (funcall row)))
               (cond (predicatep (write-char (if value #\1 #\0) *output*))
                     ((and filters value) (write-line *line* *output*)))))
    (finish-output *standard-output*)
    (finish-output *output*)))

;; The code's own input is empty, since reading the real one would skip the rows in *INPUT*.
(let ((*standard-input* (make-concatenated-stream))
      (*standard-output* (sb-sys:make-fd-stream (if (string= *mode* "predicate") 2 1)
                                                :output t :element-type :default
                                                :external-format :utf-8)))
  (handler-case (apply #'run (cddr sb-ext:*posix-argv*))
    (serious-condition (condition)
      (finish-output *standard-output*)
      (dolist (line (split (str condition) #\Newline))
        (format *error-output* "~c~a~%" (code-char 1) line))
      (sb-ext:exit :code 1))))
